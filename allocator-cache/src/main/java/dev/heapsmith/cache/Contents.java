package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.sync.Waiters;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Compactor;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.time.InstantSource;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** Reads and changes single entries. Whatever takes a shard here expects it locked. */
final class Contents {
  /**
   * What an optimistic read returns in place of a position or a value, if a writer has interfered.
   */
  private static final int DISTURBED = -2;

  private static final byte[] NO_ANSWER = {};

  /** An entry may take up all but this fraction of the limit. */
  private static final int RESERVE_DIVISOR = 8;

  /** The index takes a chunk of this size at least. */
  static final int SMALLEST_CHUNK = 16 * 1024;

  final Store store;
  final Compactor compactor;
  final Index index;
  final Pins pins;
  final Loads loads = new Loads();
  final KeyHash hashes;
  final InstantSource clock;
  final LongAdder size = new LongAdder();
  final LongAdder evictions = new LongAdder();
  final LongAdder expiries = new LongAdder();

  /** Whether the heap has asked for evictions lately. The timer clears it. */
  volatile boolean isFull;

  private final Waiters waitersForEntry = new Waiters();

  /** Null in memory. */
  private final @Nullable Records records;

  /** Where an entry begins in its block. In a file, its header is the block's name. */
  final int lead;

  /** Takes a block for the first shard, unless it is given one. */
  @SuppressWarnings("this-escape")
  Contents(Store store, KeyHash hashes, InstantSource clock, long firstShard) {
    this.store = store;
    this.clock = clock;
    HeapFile file = store.file();
    records = file == null ? null : file.records();
    lead = file == null ? 0 : Records.NAME;
    this.hashes = hashes;
    pins = new Pins(store);
    long block =
        firstShard != 0
            ? firstShard
            : store.blocks().heap().tryMalloc(Shard.BYTES, Links.ALIGNMENT);
    if (block == 0) {
      throw noRoomForIndex(store);
    }
    index = new Index(store, block);
    compactor = new Compactor(store, new Moves(this));
  }

  static HeapConfigException noRoomForIndex(Store store) {
    return new HeapConfigException(
        store.heap()
            + " cannot give a cache the "
            + Shard.BYTES
            + " bytes of its index; in a pool, block-size must be that much");
  }

  Entry entryAt(long address) {
    MemorySegment memory = store.around(address);
    return Entry.at(memory, address - memory.address() + lead);
  }

  Entry entryIn(Shard shard, int position) {
    return entryAt(Links.address(shard.slot(position)));
  }

  private boolean hasExpired(Entry entry) {
    long deadline = entry.deadline();
    return deadline != Entry.NEVER && deadline <= clock.millis();
  }

  /**
   * Returns the position of a key. With no lock it follows no address and believes no length before
   * it has validated them, so it touches only what was an entry once, which stays mapped.
   */
  private int find(Shard shard, long stamp, long hash, byte[] key) {
    int tag = Links.tagOf(hash);
    for (int position = Shard.home(tag); ; position = Shard.next(position)) {
      long slot = shard.slot(position);
      if (!isValid(shard, stamp)) {
        return DISTURBED;
      } else if (slot == 0) {
        return Shard.ABSENT;
      } else if (Links.tag(slot) == tag) {
        Prefetch.after(store.around(Links.address(slot)), Links.address(slot));
        Entry entry = entryAt(Links.address(slot));
        if (isValid(shard, stamp) && entry.hasKey(key)) {
          return position;
        }
      }
    }
  }

  /** A stamp of 0 stands for the lock. */
  private static boolean isValid(Shard shard, long stamp) {
    return stamp == 0 || shard.validate(stamp);
  }

  /** Returns the position of a key that has not expired. It drops one that has. */
  private int findLive(Shard shard, long hash, byte[] key) {
    int position = find(shard, 0, hash, key);
    if (position != Shard.ABSENT && hasExpired(entryIn(shard, position))) {
      expire(shard, position);
      return Shard.ABSENT;
    }
    return position;
  }

  private static void noteHit(Shard shard, int position) {
    long slot = shard.slot(position);
    shard.setSlot(position, (slot & Links.HITS) == Links.HITS ? slot : slot + Links.ONE_HIT);
  }

  /** Returns a copy of a key's value, or null. */
  byte @Nullable [] get(byte[] key, boolean isHit) {
    long hash = hashes.of(key);
    byte[] value;
    try {
      value = getWithoutLock(hash, key, isHit);
    } catch (InvalidBlockException
        | IllegalStateException
        | IndexOutOfBoundsException perhapsOfAFreedBlock) {
      value = NO_ANSWER;
    }
    return value != NO_ANSWER
        ? value
        : getUnderLock(hash, key, isHit, address -> entryAt(address).copyOfValue());
  }

  private byte @Nullable [] getWithoutLock(long hash, byte[] key, boolean isHit) {
    Shard shard = index.shardOf(hash);
    long stamp = shard.tryOptimisticRead();
    int position = stamp != 0 && shard.covers(hash) ? find(shard, stamp, hash, key) : DISTURBED;
    if (position < 0) {
      return position == Shard.ABSENT ? null : NO_ANSWER;
    }
    long slot = shard.slot(position);
    Entry entry = shard.validate(stamp) ? entryAt(Links.address(slot)) : null;
    if (entry == null || !shard.validate(stamp) || hasExpired(entry)) {
      return NO_ANSWER;
    }
    byte[] value = entry.copyOfValue();
    if (!shard.validate(stamp)) {
      return NO_ANSWER;
    } else if (isHit
        && (slot & Links.HITS) != Links.HITS
        && shard.tryConvertToWriteLock(stamp) != 0) {
      try {
        noteHit(shard, position);
      } finally {
        shard.tryUnlockWrite();
      }
    }
    return value;
  }

  /** Returns what a function makes of the address of a key's entry, or null. */
  private <T> @Nullable T getUnderLock(
      long hash, byte[] key, boolean isHit, LongFunction<T> reader) {
    return index.<@Nullable T>locked(
        hash,
        shard -> {
          int position = findLive(shard, hash, key);
          if (position == Shard.ABSENT) {
            return null;
          } else if (isHit) {
            noteHit(shard, position);
          }
          return reader.apply(Links.address(shard.slot(position)));
        });
  }

  @Nullable Pin pin(byte[] key) {
    return getUnderLock(
        hashes.of(key), key, true, address -> pins.pin(address, entryAt(address).value()));
  }

  /** Stores a value. That of a load is dropped if a put or a remove has overtaken it. */
  void put(byte[] key, MemorySegment value, long deadline, Loads.@Nullable Load load) {
    long header = checkedHeader(key, value, deadline);
    long size = lead + Entry.sizeOf(header);
    long hash = hashes.of(key);
    long address = take(size, records == null ? size : Records.footprint(size));
    try {
      index.shardOf(hash).prefetch(hash);
      MemorySegment memory = store.around(address);
      new Entry(memory, address - memory.address() + lead, header).write(deadline, key, value);
      if (records != null) {
        records.describe(address, size, Links.ALIGNMENT);
      }
    } catch (RuntimeException e) {
      store.free(address);
      throw e;
    }
    link(hash, key, address, deadline, load);
  }

  private long take(long size, long bytes) {
    long address = compactor.take(size, bytes, Links.ALIGNMENT);
    // Another handler is in force for the moment that it takes to refuse it.
    checkState(address != 0, "the error handler of %s is being replaced", store.heap());
    return address;
  }

  private long checkedHeader(byte[] key, MemorySegment value, long deadline) {
    checkArgument(
        key.length <= Entry.LONGEST_KEY,
        "a key of %s bytes is above the limit of %s",
        key.length,
        Entry.LONGEST_KEY);
    long limit = store.heap().config().maxSize();
    long most = Math.min(Entry.LONGEST_VALUE, limit - limit / RESERVE_DIVISOR - SMALLEST_CHUNK);
    long bytes = key.length + value.byteSize();
    if (bytes > most) {
      throw new HeapExhaustedException(
          new AllocationFailure(
              store.heap(), bytes, Links.ALIGNMENT, 1, AllocationFailure.Reason.TOO_LARGE),
          "a key and its value may have " + most + " bytes together",
          null);
    }
    return Entry.headerOf(key.length, (int) value.byteSize(), deadline);
  }

  /** Enters a written entry in the index, in the place of any with its key. */
  private void link(long hash, byte[] key, long address, long deadline, Loads.@Nullable Load load) {
    while (true) {
      Shard shard = index.lock(hash);
      try {
        if (tryToLink(shard, hash, key, address, deadline, load)) {
          return;
        }
      } finally {
        index.unlock(shard);
      }
      splitShardOf(hash, takeShardBlock(address));
    }
  }

  private void splitShardOf(long hash, long block) {
    Shard shard = index.lock(hash);
    try {
      // Taking the block may have evicted a few of its entries.
      if (shard.count() > Shard.SLOTS / 4 * 3) {
        index.split(shard, block, address -> hashes.of(entryAt(address)));
      } else {
        store.free(block);
      }
    } finally {
      index.unlock(shard);
    }
  }

  private long takeShardBlock(long forEntry) {
    try {
      return take(Shard.BYTES, Shard.BYTES);
    } catch (RuntimeException e) {
      store.free(forEntry);
      throw e;
    }
  }

  /** Returns false if the shard must split first. */
  boolean tryToLink(
      Shard shard, long hash, byte[] key, long address, long deadline, Loads.@Nullable Load load) {
    int position = find(shard, 0, hash, key);
    if (position == Shard.ABSENT && shard.isFull()) {
      return false;

    } else if (!loads.end(key, load)) {
      store.free(address);
      return true;
    }
    shard.earliestDeadline = Math.min(shard.earliestDeadline, deadline);
    // A kill before the former value is erased leaves both. The put has not finished, so either
    // will do.
    if (records != null && !index.isRestoring) {
      records.mark(address);
    }
    if (position == Shard.ABSENT) {
      shard.admit(hash, address);
      size.increment();
      waitersForEntry.wake(0);
    } else {
      long former = shard.slot(position);
      shard.setSlot(position, Links.withAddress(former, address));
      erase(Links.address(former));
      pins.release(Links.address(former));
    }
    return true;
  }

  /** Waits a while for an empty cache to have an entry. */
  void awaitEntry() {
    waitersForEntry.parkOnce(0, () -> size.sum() > 0);
  }

  boolean remove(byte[] key) {
    long hash = hashes.of(key);
    return index.locked(
        hash,
        shard -> {
          loads.end(key, null);
          int position = findLive(shard, hash, key);
          if (position != Shard.ABSENT) {
            drop(shard, position);
          }
          return position != Shard.ABSENT;
        });
  }

  void expire(Shard shard, int position) {
    drop(shard, position);
    expiries.increment();
  }

  void drop(Shard shard, int position) {
    pins.release(unlink(shard, position));
    size.decrement();
  }

  /** Takes an entry out of the index, and returns its address. */
  long unlink(Shard shard, int position) {
    long address = Links.address(shard.slot(position));
    erase(address);
    shard.delete(position);
    return address;
  }

  void erase(long address) {
    if (records != null) {
      records.erase(address);
    }
  }
}
