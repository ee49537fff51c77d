package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Adds and removes single entries, and holds the parts that the cache's other classes share. A
 * method that takes a {@link Shard} expects its lock to be held.
 */
final class Contents {

  final Store store;
  final Writers writers;
  final Lookups lookups;
  final Evictor evictor;
  final KeySpace unnamed;
  final Removals removals;
  final Index index;
  final Pins pins;
  final Loads loads = new Loads();
  final KeyHash hashes;
  final Lifetimes lifetimes;
  final Expiry expiry;
  final LongAdder size = new LongAdder();

  final LongAdder evictions = new LongAdder();
  final LongAdder evictedBytes = new LongAdder();
  final LongAdder expiries = new LongAdder();

  /** Null in memory. */
  private final @Nullable Records records;

  /** Where an entry begins in its block. In a file it follows the word of {@link Records}. */
  final int lead;

  private final long deadlineOfUndated;

  @SuppressWarnings("this-escape")
  Contents(Store store, long seed, Lifetimes lifetimes, @Nullable RemovalListener listener) {
    deadlineOfUndated = lifetimes.ofUndated();
    this.store = store;
    this.lifetimes = lifetimes;
    hashes = new KeyHash(seed);
    unnamed = KeySpace.unnamed(seed);
    HeapFile file = store.file();
    records = file == null ? null : file.records();
    lead = file == null ? 0 : Records.NAME;
    HitDensity policy = new HitDensity();
    expiry = new Expiry(this);
    index = new Index(store, new Shard.Shared(size, this::erase, policy, expiry.alarms));
    pins = new Pins(store, index);
    writers = new Writers(store);
    evictor = new Evictor(this, policy);
    removals = new Removals(listener, unnamed, writers);
    lookups = new Lookups(this, records);
  }

  /** See {@link Index#trySplit}. */
  boolean trySplit(long hash, Predicate<Shard> isDue, int mostShards) {
    return index.trySplit(hash, isDue, mostShards, address -> hashes.of(entryAt(address)));
  }

  /** Returns the bytes to ask of the heap for an entry. */
  long blockSizeFor(long header) {
    long bytes = lead + Entry.sizeOf(header) + lifetimes.trailerBytes();
    return records == null ? bytes : Records.footprint(bytes);
  }

  Entry entryAt(long address) {
    MemorySegment memory = store.around(address);
    return Entry.at(memory, address - memory.address() + lead, deadlineOfUndated);
  }

  Entry entryIn(Shard shard, int position) {
    return entryAt(Links.address(shard.slot(position)));
  }

  void prefetchHeader(long address) {
    MemorySegment memory = store.around(address);
    Prefetch.at(memory, address - memory.address() + lead);
  }

  /**
   * Removes the keys that pass a test, and keeps their loaders from storing what they have read.
   */
  void removeAll(Predicate<byte[]> which) {
    loads.endAll(which);
    lookups.keys(which).forEachRemaining(key -> remove(key, null));
    // A load that began meanwhile may have found a value that is now gone.
    loads.endAll(which);
  }

  /** Writes an entry into a new block, and enters it in the place of any with its key. */
  void add(
      long address,
      long hash,
      long header,
      byte[] key,
      MemorySegment value,
      long written,
      Loads.@Nullable Load load) {
    long deadline = lifetimes.deadlineAfterUse(written);
    try {
      MemorySegment memory = store.around(address);
      Entry entry = new Entry(memory, address - memory.address() + lead, header, Entry.NEVER);
      entry.write(deadline, key, value);
      if (lifetimes.trailerBytes() > 0) {
        entry.setTrailer(written);
      }
      if (records != null) {
        records.describe(
            address, lead + Entry.sizeOf(header) + lifetimes.trailerBytes(), Links.ALIGNMENT);
      }
    } catch (RuntimeException e) {
      store.free(address);
      throw e;
    }
    // The lock's atomic instruction stalls until the entry's bytes are written. Fetch the slot now,
    // so that the two waits overlap.
    index.shardOf(hash).prefetch(hash);
    if (!index.locked(
        hash, shard -> loads.end(key, load) && link(shard, hash, key, address, deadline))) {
      store.free(address);
    }
  }

  private boolean link(Shard shard, long hash, byte[] key, long address, long deadline) {
    int position = lookups.find(shard, hash, key);
    if (position == Shard.ABSENT && shard.isFull()) {
      evictor.freeSlot(shard);
    }
    shard.deadlines.add(deadline, Links.tagOf(hash));
    // A kill before the former value is erased leaves both. The put has not finished, so either
    // will do.
    if (records != null) {
      shard.arriving = address;
      records.mark(address);
    }
    if (position == Shard.ABSENT) {
      shard.admit(hash, History.NEW, address);
    } else {
      long former = shard.slot(position);
      boolean hasExpired = lifetimes.hasExpired(entryAt(Links.address(former)));
      shard.leaving = Links.address(former);
      shard.setSlot(position, Links.of(hash, History.afterWrite(Links.history(former)), address));
      release(shard, hasExpired ? RemovalCause.EXPIRED : RemovalCause.REPLACED);
    }
    return true;
  }

  /** Enters an entry that a file has, unless its key has one already or its shard is full. */
  boolean tryToRestore(Shard shard, long hash, long address, long deadline) {
    // The key is copied only in the rare case that another entry has its tag.
    if (shard.isFull()
        || (shard.likelyAddress(hash) != 0
            && lookups.find(shard, hash, entryAt(address).copyOfKey()) != Shard.ABSENT)) {
      return false;
    }
    shard.deadlines.add(deadline, Links.tagOf(hash));
    shard.admit(hash, History.RESTORED, address);
    return true;
  }

  /** Removes a key, unless that is for a load which has been overtaken. Returns whether it has. */
  @CanIgnoreReturnValue
  boolean remove(byte[] key, Loads.@Nullable Load load) {
    long hash = hashes.of(key);
    boolean hasRemoved =
        index.locked(
            hash,
            shard -> {
              int position =
                  loads.end(key, load) ? lookups.findLive(shard, hash, key) : Shard.ABSENT;
              if (position != Shard.ABSENT) {
                drop(shard, position, RemovalCause.EXPLICIT);
              }
              return position != Shard.ABSENT;
            });
    removals.tell();
    return hasRemoved;
  }

  void expire(Shard shard, int position) {
    drop(shard, position, RemovalCause.EXPIRED);
  }

  void evict(Shard shard, int position) {
    evict(shard, position, store.sizeIfLive(Links.address(shard.slot(position))));
  }

  /** Evicts an entry whose block is known to have some bytes. */
  void evict(Shard shard, int position, long bytes) {
    if (lifetimes.hasExpired(entryIn(shard, position))) {
      expire(shard, position);
    } else {
      drop(shard, position, RemovalCause.SIZE);
      evictions.increment();
      evictedBytes.add(bytes);
    }
  }

  void drop(Shard shard, int position, RemovalCause cause) {
    shard.leaving = Links.address(shard.slot(position));
    shard.delete(position);
    release(shard, cause);
  }

  /** Ends the entry that has just left a shard. */
  private void release(Shard shard, RemovalCause cause) {
    long address = shard.leaving;
    erase(address);
    shard.leaving = 0;
    if (removals.areHeard()) {
      removals.note(entryAt(address), cause);
    }
    pins.release(address);
    if (cause == RemovalCause.EXPIRED) {
      expiries.increment();
    }
  }

  void erase(long address) {
    if (records != null) {
      records.erase(address);
    }
  }
}
