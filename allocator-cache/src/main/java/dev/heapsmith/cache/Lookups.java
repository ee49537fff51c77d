package dev.heapsmith.cache;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.Lists;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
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

/**
 * Finds and reads entries. A {@code get} first tries with no lock, as the reader of a seqlock does,
 * and takes the shard's lock only if a writer has interfered or the entry must change.
 */
final class Lookups {
  /** What a read with no lock returns in place of a position, if a writer has interfered. */
  private static final int DISTURBED = -2;

  /** What it returns in place of a value, if the caller must try again under the lock. */
  private static final byte[] NO_ANSWER = {};

  /** Passed in place of a shard's version by a caller that has the lock. No real version is odd. */
  private static final int LOCKED = 1;

  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();

  private final Contents contents;
  private final Store store;
  private final Index index;
  private final KeyHash hashes;
  private final Lifetimes lifetimes;

  /** Null in memory. */
  private final @Nullable Records records;

  Lookups(Contents contents, @Nullable Records records) {
    this.contents = contents;
    this.records = records;
    store = contents.store;
    index = contents.index;
    hashes = contents.hashes;
    lifetimes = contents.lifetimes;
  }

  /**
   * Returns a copy of a key's value, or null.
   *
   * @param isUse whether it counts for eviction and for {@code expireAfterAccess}
   */
  byte @Nullable [] get(byte[] key, boolean isUse) {
    return get(hashes.of(key), key, isUse);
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

  private byte @Nullable [] get(long hash, byte[] key, boolean isUse) {
    byte[] value;
    try {
      value = getWithoutLock(hash, key, isUse);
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
        : readUnderLock(hash, key, isUse, Entry::copyOfValue).orElse(null);
  }

  private byte @Nullable [] getWithoutLock(long hash, byte[] key, boolean isUse) {
    Shard shard = index.shardOf(hash);
    int version = shard.version();
    int position = shard.covers(hash) ? find(shard, version, hash, key) : DISTURBED;
    if (position < 0) {
      return position == Shard.ABSENT ? null : NO_ANSWER;
    }
    long slot = shard.slot(position);
    Entry entry = shard.isUnchangedSince(version) ? contents.entryAt(Links.address(slot)) : null;
    if (entry == null
        || !shard.isUnchangedSince(version)
        || lifetimes.hasExpired(entry)
        || (isUse && lifetimes.needsRenewal(entry))) {
      return NO_ANSWER;
    }
    byte[] value = confirmed(entry.copyOfValue());
    if (!shard.isUnchangedSince(version)) {
      return NO_ANSWER;
    } else if (isUse) {
      shard.noteRead(position, slot);
    }
    return value;
  }

  /**
   * Returns the position of a key. With no lock, it checks the shard's version before it follows an
   * address or believes a length. So at worst it reads a block that has just been freed, which is
   * still mapped.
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
        Entry entry = contents.entryAt(Links.address(slot));
        Prefetch.after(entry.memory(), Links.address(slot));
        if (isValid(shard, version) && entry.hasKey(key)) {
          return position;
        }
      }
    }
  }

  /** Returns the position of a key in a locked shard, whether or not it has expired. */
  int find(Shard shard, long hash, byte[] key) {
    return find(shard, LOCKED, hash, key);
  }

  private static boolean isValid(Shard shard, int version) {
    return version == LOCKED || shard.isUnchangedSince(version);
  }

  /** Returns the position of a key that has not expired. It drops one that has. */
  int findLive(Shard shard, long hash, byte[] key) {
    int position = find(shard, hash, key);
    if (position != Shard.ABSENT && lifetimes.hasExpired(contents.entryIn(shard, position))) {
      contents.expire(shard, position);
      return Shard.ABSENT;
    }
    return position;
  }

  /** Returns what a function makes of a key's entry, which counts as no use of it. */
  <T> Optional<T> peek(byte[] key, Function<Entry, T> reader) {
    return readUnderLock(hashes.of(key), key, false, reader);
  }

  private <T> Optional<T> readUnderLock(
      long hash, byte[] key, boolean isUse, Function<Entry, T> reader) {
    Optional<T> found =
        index.locked(
            hash,
            shard -> {
              int position = findLive(shard, hash, key);
              if (position == Shard.ABSENT) {
                return Optional.empty();
              } else if (isUse) {
                noteRead(shard, position);
              }
              return Optional.of(confirmed(reader.apply(contents.entryIn(shard, position))));
            });
    contents.removals.tell();
    return found;
  }

  private void noteRead(Shard shard, int position) {
    shard.noteRead(position, shard.slot(position));
    lifetimes.renew(contents.entryIn(shard, position));
  }

  /** Throws if another program has written over the file from which something was just read. */
  private <T> T confirmed(T read) {
    if (records != null) {
      records.confirm();
    }
    return read;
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
                          .mapToObj(slot -> contents.entryAt(Links.address(slot)))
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
   * Returns a pin of a key's value, or null. It waits if the entry lies in room that is being
   * cleared.
   */
  @Nullable Pin pin(byte[] key) {
    long hash = hashes.of(key);
    @Nullable Pin[] pin = {null};
    try {
      if (!tryToPin(hash, key, false, pin)) {
        contents.writers.inTurn(() -> tryToPin(hash, key, true, pin));
      }
      if (counted(pin[0]) == null) {
        contents.removals.tell();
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
          if (!contents.pins.isLeaving(address)) {
            noteRead(shard, position);
            pin[0] =
                contents.pins.pin(hash, address, contents.entryAt(address).value(), regardless);
          } else if (regardless) {
            // A pool cannot keep new entries out of a chunk that is leaving, and a pin would hold
            // it.
            contents.evict(shard, position);
          }
          return pin[0] != null;
        });
  }
}
