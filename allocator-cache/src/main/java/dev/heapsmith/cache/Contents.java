package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.time.InstantSource;
import java.util.Optional;
import java.util.concurrent.atomic.LongAdder;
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
  final Index index;
  final Pins pins;
  final Loads loads = new Loads();
  final KeyHash hashes;
  final InstantSource clock;
  final LongAdder size = new LongAdder();
  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();
  final LongAdder evictions = new LongAdder();
  final LongAdder expiries = new LongAdder();

  /** Null in memory. */
  private final @Nullable Records records;

  /** Where an entry begins in its block. In a file, its header is the block's name. */
  final int lead;

  @SuppressWarnings("this-escape")
  Contents(Store store, KeyHash hashes, InstantSource clock) {
    this.store = store;
    this.clock = clock;
    this.hashes = hashes;
    HeapFile file = store.file();
    records = file == null ? null : file.records();
    lead = file == null ? 0 : Records.NAME;
    index = new Index(store, new Shard.Tally(size, this::erase));
    pins = new Pins(store, index);
    writers = new Writers(store);
    evictor = new Evictor(this);
  }

  /** See {@link Index#trySplit}. */
  boolean trySplit(long hash, Predicate<Shard> isDue, int mostShards) {
    return index.trySplit(hash, isDue, mostShards, address -> hashes.of(entryAt(address)));
  }

  /** Returns the bytes to ask of the heap for an entry. */
  long blockSizeFor(long header) {
    return records == null ? Entry.sizeOf(header) : Records.footprint(lead + Entry.sizeOf(header));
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
    if (position != Shard.ABSENT && hasExpired(entryIn(shard, position))) {
      expire(shard, position);
      return Shard.ABSENT;
    }
    return position;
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
    if (value == null) {
      store.checkOpen();
    }
    return value != NO_ANSWER ? value : getUnderLock(hash, key, isHit).orElse(null);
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
    if (entry == null || !shard.isUnchangedSince(version) || hasExpired(entry)) {
      return NO_ANSWER;
    }
    byte[] value = entry.copyOfValue();
    if (!shard.isUnchangedSince(version)) {
      return NO_ANSWER;
    } else if (isHit) {
      shard.noteHit(position, slot);
    }
    return value;
  }

  private Optional<byte[]> getUnderLock(long hash, byte[] key, boolean isHit) {
    return index.locked(
        hash,
        shard -> {
          int position = findLive(shard, hash, key);
          if (position == Shard.ABSENT) {
            return Optional.empty();
          } else if (isHit) {
            shard.noteHit(position, shard.slot(position));
          }
          return Optional.of(entryIn(shard, position).copyOfValue());
        });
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
      (pin[0] == null ? misses : hits).increment();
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
          if (position != Shard.ABSENT) {
            shard.noteHit(position, shard.slot(position));
            long address = Links.address(shard.slot(position));
            pin[0] = pins.pin(hash, address, entryAt(address).value(), regardless);
          }
          return position == Shard.ABSENT || pin[0] != null;
        });
  }

  /** Writes an entry into a new block, and enters it in the place of any with its key. */
  void add(
      long address,
      long hash,
      long header,
      byte[] key,
      MemorySegment value,
      long deadline,
      Loads.@Nullable Load load) {
    try {
      MemorySegment memory = store.around(address);
      new Entry(memory, address - memory.address() + lead, header).write(deadline, key, value);
      if (records != null) {
        records.describe(address, lead + Entry.sizeOf(header), Links.ALIGNMENT);
      }
    } catch (RuntimeException e) {
      store.free(address);
      throw e;
    }
    if (!index.locked(
        hash, shard -> loads.end(key, load) && link(shard, hash, key, address, deadline))) {
      store.free(address);
    }
  }

  private boolean link(Shard shard, long hash, byte[] key, long address, long deadline) {
    int position = find(shard, LOCKED, hash, key);
    if (position == Shard.ABSENT && shard.isFull() && evictor.evictFrom(shard, 1) == 0) {
      // Every entry here is pinned. This one leaves the index, and its pin stays valid.
      drop(shard, shard.chooseVictim());
      evictions.increment();
    }
    shard.earliestDeadline = Math.min(shard.earliestDeadline, deadline);
    // A kill before the former value is erased leaves both. The put has not finished, so either
    // will do.
    if (records != null) {
      shard.arriving = address;
      records.mark(address);
    }
    if (position == Shard.ABSENT) {
      shard.admit(hash, address);
    } else {
      long former = shard.slot(position);
      shard.leaving = Links.address(former);
      shard.setSlot(position, Links.withAddress(former, address));
      release(shard);
    }
    return true;
  }

  /** Enters an entry that a file has, unless its key has one already or its shard is full. */
  boolean tryToRestore(Shard shard, long hash, long address) {
    Entry entry = entryAt(address);
    if (shard.isFull() || find(shard, LOCKED, hash, entry.copyOfKey()) != Shard.ABSENT) {
      return false;
    }
    shard.earliestDeadline = Math.min(shard.earliestDeadline, entry.deadline());
    shard.admit(hash, address);
    return true;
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
    shard.leaving = Links.address(shard.slot(position));
    shard.delete(position);
    release(shard);
  }

  /** Ends the entry that has just left a shard. */
  private void release(Shard shard) {
    long address = shard.leaving;
    erase(address);
    shard.leaving = 0;
    pins.release(address);
  }

  void erase(long address) {
    if (records != null) {
      records.erase(address);
    }
  }
}
