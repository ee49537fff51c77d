package dev.heapsmith.cache;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Reads and changes single entries. Whatever takes a shard here expects it locked. */
final class Contents {
  /**
   * What an optimistic read returns in place of a position or a value, if a writer has interfered.
   */
  private static final int DISTURBED = -2;

  private static final byte[] NO_ANSWER = {};

  /** In place of a shard's version, it stands for the lock. */
  private static final int LOCKED = 1;

  final Store store;
  final Writers writers;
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
  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();
  final LongAdder evictions = new LongAdder();
  final LongAdder evictedBytes = new LongAdder();
  final LongAdder expiries = new LongAdder();

  /** Null in memory. */
  private final @Nullable Records records;

  /** Where an entry begins in its block. In a file, its header is the block's name. */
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
   * Returns the position of a key. With no lock it follows no address and believes no length before
   * it has validated them, so it touches only what was an entry once, which stays mapped.
   */
  private int find(Shard shard, int version, long hash, byte[] key) {
    int tag = Links.tagOf(hash);
    for (int position = Shard.home(tag); ; position = Shard.next(position)) {
      long slot = shard.slot(position);
      if (!isValid(shard, version)) {
        return DISTURBED;
      } else if (slot == 0) {
        return Shard.ABSENT;
      } else if (Links.tag(slot) == tag) {
        Prefetch.after(store.around(Links.address(slot)), Links.address(slot));
        Entry entry = entryAt(Links.address(slot));
        if (isValid(shard, version) && entry.hasKey(key)) {
          return position;
        }
      }
    }
  }

  private static boolean isValid(Shard shard, int version) {
    return version == LOCKED || shard.isUnchangedSince(version);
  }

  /** Returns the position of a key that has not expired. It drops one that has. */
  private int findLive(Shard shard, long hash, byte[] key) {
    int position = find(shard, LOCKED, hash, key);
    if (position != Shard.ABSENT && lifetimes.hasExpired(entryIn(shard, position))) {
      expire(shard, position);
      return Shard.ABSENT;
    }
    return position;
  }

  /** Returns copies of the keys' values, or nulls. It fetches memory for several keys at once. */
  List<byte @Nullable []> getAll(List<byte[]> keys) {
    List<byte @Nullable []> values = new ArrayList<>(keys.size());
    long[] batch = new long[Prefetch.BATCH];
    for (List<byte[]> some : Lists.partition(keys, Prefetch.BATCH)) {
      for (int i = 0; i < some.size(); i++) {
        batch[i] = hashes.of(some.get(i));
      }
      Prefetch.entries(batch, some.size(), index, store);
      for (int i = 0; i < some.size(); i++) {
        values.add(get(batch[i], some.get(i), true));
      }
    }
    int found = values.size() - Collections.frequency(values, null);
    hits.add(found);
    misses.add((long) values.size() - found);
    return values;
  }

  /** Returns a copy of a key's value, or null. */
  byte @Nullable [] get(byte[] key, boolean isHit) {
    return get(hashes.of(key), key, isHit);
  }

  private byte @Nullable [] get(long hash, byte[] key, boolean isHit) {
    byte[] value;
    try {
      value = getWithoutLock(hash, key, isHit);
    } catch (InvalidBlockException
        | IllegalStateException
        | IndexOutOfBoundsException perhapsOfAFreedBlock) {
      value = NO_ANSWER;
    }
    if (value == null) {
      store.checkOpen();
    }
    return value != NO_ANSWER
        ? value
        : readUnderLock(hash, key, isHit, Entry::copyOfValue).orElse(null);
  }

  private byte @Nullable [] getWithoutLock(long hash, byte[] key, boolean isHit) {
    Shard shard = index.shardOf(hash);
    int version = shard.version();
    int position = shard.covers(hash) ? find(shard, version, hash, key) : DISTURBED;
    if (position < 0) {
      return position == Shard.ABSENT ? null : NO_ANSWER;
    }
    long slot = shard.slot(position);
    Entry entry = shard.isUnchangedSince(version) ? entryAt(Links.address(slot)) : null;
    if (entry == null
        || !shard.isUnchangedSince(version)
        || lifetimes.hasExpired(entry)
        || (isHit && lifetimes.needsRenewal(entry))) {
      return NO_ANSWER;
    }
    byte[] value = confirmed(entry.copyOfValue());
    if (!shard.isUnchangedSince(version)) {
      return NO_ANSWER;
    } else if (isHit) {
      shard.noteRead(position, slot);
    }
    return value;
  }

  /** Throws if another program has written over the file from which something was just read. */
  private <T> T confirmed(T read) {
    if (records != null) {
      records.confirm();
    }
    return read;
  }

  /** Returns what a function makes of a key's entry, which counts as no use of it. */
  <T> Optional<T> peek(byte[] key, Function<Entry, T> reader) {
    return readUnderLock(hashes.of(key), key, false, reader);
  }

  private <T> Optional<T> readUnderLock(
      long hash, byte[] key, boolean isHit, Function<Entry, T> reader) {
    Optional<T> found =
        index.locked(
            hash,
            shard -> {
              int position = findLive(shard, hash, key);
              if (position == Shard.ABSENT) {
                return Optional.empty();
              } else if (isHit) {
                noteRead(shard, position);
              }
              return Optional.of(confirmed(reader.apply(entryIn(shard, position))));
            });
    removals.tell();
    return found;
  }

  private void noteRead(Shard shard, int position) {
    shard.noteRead(position, shard.slot(position));
    lifetimes.renew(entryIn(shard, position));
  }

  /** Counts a read as a hit or a miss. */
  <T> @Nullable T counted(@Nullable T found) {
    (found == null ? misses : hits).increment();
    return found;
  }

  /**
   * Returns copies of the keys that have not expired, a shard at a time and with no lock held in
   * between. A key that stays throughout comes once, and any other once at most.
   */
  Iterator<byte[]> keys(Predicate<byte[]> which) {
    store.checkOpen();
    return Iterators.concat(
        new AbstractIterator<Iterator<byte[]>>() {
          private long next;
          private boolean hasEnded;

          @Override
          protected @Nullable Iterator<byte[]> computeNext() {
            if (hasEnded) {
              return endOfData();
            }
            long from = next;
            List<byte[]> keys =
                index.locked(
                    from,
                    shard -> {
                      next = shard.end();
                      return Arrays.stream(shard.slots())
                          .mapToObj(slot -> entryAt(Links.address(slot)))
                          .filter(entry -> !lifetimes.hasExpired(entry))
                          .map(Entry::copyOfKey)
                          .toList();
                    });
            hasEnded = next == 0;
            // The shard may have been merged with one that has come already.
            return keys.stream()
                .filter(which)
                .filter(key -> Long.compareUnsigned(hashes.of(key), from) >= 0)
                .iterator();
          }
        });
  }

  /**
   * Removes the keys that pass a test, and keeps their loaders from storing what they have read.
   */
  void removeAll(Predicate<byte[]> which) {
    loads.endAll(which);
    keys(which).forEachRemaining(key -> remove(key, null));
    // A load that began meanwhile may have found a value that is now gone.
    loads.endAll(which);
  }

  /**
   * Returns a pin of a key's value, or null. It waits if the entry lies in room that is being
   * cleared.
   */
  @Nullable Pin pin(byte[] key) {
    long hash = hashes.of(key);
    @Nullable Pin[] pin = {null};
    try {
      if (!tryToPin(hash, key, false, pin)) {
        writers.inTurn(() -> tryToPin(hash, key, true, pin));
      }
      if (counted(pin[0]) == null) {
        removals.tell();
      }
    } catch (VirtualMachineError e) {
      // Only the caller can close a pin that has been made.
      if (pin[0] == null) {
        throw e;
      }
    }
    return pin[0];
  }

  @CanIgnoreReturnValue
  private boolean tryToPin(long hash, byte[] key, boolean regardless, @Nullable Pin[] pin) {
    return index.locked(
        hash,
        shard -> {
          int position = findLive(shard, hash, key);
          if (position == Shard.ABSENT) {
            return true;
          }
          long address = Links.address(shard.slot(position));
          if (!pins.isLeaving(address)) {
            noteRead(shard, position);
            pin[0] = pins.pin(hash, address, entryAt(address).value(), regardless);
          } else if (regardless) {
            // It has come after the chunk was emptied, as in a pool, which has no fences.
            evict(shard, position);
          }
          return pin[0] != null;
        });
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
    // The slot arrives while the stores above drain, for which the lock would wait.
    index.shardOf(hash).prefetch(hash);
    if (!index.locked(
        hash, shard -> loads.end(key, load) && link(shard, hash, key, address, deadline))) {
      store.free(address);
    }
  }

  private boolean link(Shard shard, long hash, byte[] key, long address, long deadline) {
    int position = find(shard, LOCKED, hash, key);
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
      shard.leaving = Links.address(former);
      shard.setSlot(position, Links.of(hash, History.afterWrite(Links.history(former)), address));
      release(shard, RemovalCause.REPLACED);
    }
    return true;
  }

  /** Enters an entry that a file has, unless its key has one already or its shard is full. */
  boolean tryToRestore(Shard shard, long hash, long address) {
    Entry entry = entryAt(address);
    if (shard.isFull() || find(shard, LOCKED, hash, entry.copyOfKey()) != Shard.ABSENT) {
      return false;
    }
    shard.deadlines.add(entry.deadline(), Links.tagOf(hash));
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
              int position = loads.end(key, load) ? findLive(shard, hash, key) : Shard.ABSENT;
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
    expiries.increment();
  }

  /** Returns the bytes of the entry's block. */
  @CanIgnoreReturnValue
  long evict(Shard shard, int position) {
    long bytes = store.sizeIfLive(Links.address(shard.slot(position)));
    drop(shard, position, RemovalCause.SIZE);
    evictions.increment();
    evictedBytes.add(bytes);
    return bytes;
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
      removals.note(
          entryAt(address), lifetimes.hasExpired(entryAt(address)) ? RemovalCause.EXPIRED : cause);
    }
    pins.release(address);
  }

  void erase(long address) {
    if (records != null) {
      records.erase(address);
    }
  }
}
