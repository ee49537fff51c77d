package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.InnerHeap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Keeps the entries' bytes a little below what the limit leaves them. Each put pays for its own
 * bytes, so writers cannot outrun a lowered limit.
 *
 * <p>To read the heap's used bytes (a <i>count</i>) takes locks. So each count grants a credit,
 * which the next puts use up with one atomic step each.
 */
final class Quota {
  /** This fraction of the limit stays free, so that most puts find a place at once. */
  private static final int SPARE_DIVISOR = 128;

  /**
   * Entries of many sizes need more to spare, as each size needs holes of its own. So each small
   * put that finds no place frees a batch more from then on, up to this fraction of the limit.
   */
  private static final int MARGIN_DIVISOR = 32;

  /** The margin shrinks by a batch in this many counts. */
  private static final int COUNTS_PER_BATCH_OF_MARGIN = 1024;

  /** Small puts evict this fraction of the limit at a time, for those that follow. */
  private static final int BATCH_DIVISOR = 512;

  private static final long LARGEST_BATCH = 32 * 1024;

  /** Chunks are sparse if more than this fraction of them is free. */
  private static final int SPARSE_DIVISOR = 16;

  /** For a removal listener, this many bytes are copied to the Java heap at a time. */
  private static final long LARGEST_STEP = 1 << 20;

  /** A lower limit first spares the entries that would free this fraction of it too much. */
  private static final int OVERSHOOT_DIVISOR = 16;

  private final InnerHeap blocks;
  private final Memory memory;
  private final Evictor evictor;
  private final Removals removals;
  private final AtomicLong credit = new AtomicLong();

  /** The bytes that more entries could have had, at the last count. */
  private volatile long lastRoom;

  /** The bytes that puts keep free beyond the spare. A lost update only delays its change. */
  private long margin;

  Quota(Contents contents) {
    blocks = contents.store.blocks();
    memory = requireNonNull(blocks.memory());
    evictor = contents.evictor;
    removals = contents.removals;
  }

  /** Returns the bytes that are evicted at a time. A put of no more is <i>small</i>. */
  long batch() {
    return Math.min(memory.capacity() / BATCH_DIVISOR, LARGEST_BATCH);
  }

  /** Returns the bytes that more entries could have; less than 0 if there are too many. */
  long room() {
    return roomWithin(memory.capacity());
  }

  private long roomWithin(long capacity) {
    return capacity - capacity / SPARE_DIVISOR - blocks.usage().bytes();
  }

  /** Tells whether so much of the chunks is free that entries should be moved, and not evicted. */
  boolean isSparse() {
    long held = memory.reservedBytes();
    return room() >= memory.capacity() - held + held / SPARSE_DIVISOR;
  }

  /** Tells, with no count, whether there was room for some bytes lately. */
  boolean hadRoomFor(long bytes) {
    return lastRoom >= bytes;
  }

  /** Evicts a batch for a small put that has found no place, and keeps that much more free. */
  void widenMargin() {
    margin += batch();
    evictor.evict(batch());
  }

  /** Evicts what a new entry of some bytes needs, and never more than those and two batches. */
  void payFor(long bytes) {
    if (credit.addAndGet(-bytes) < 0) {
      long batch = batch();
      // Give other threads credit meanwhile. If each counted too, each would evict for the same
      // bytes.
      credit.set(batch);
      long room = room() - bytes - batch;
      lastRoom = room;
      margin =
          Math.clamp(
              margin - batch / COUNTS_PER_BATCH_OF_MARGIN,
              0,
              Math.max(0, memory.capacity() / MARGIN_DIVISOR));
      room -= margin;
      if (room > 0) {
        // Only half, as blocks are larger than what is asked for.
        credit.addAndGet(room / 2);
      } else {
        evictor.evict(Math.min(-room, bytes + 2 * batch));
      }
    }
  }

  /**
   * Evicts until the entries fit in some bytes, or only pinned ones are left, or {@code most} bytes
   * have gone.
   */
  void evictToFit(long capacity, long most) {
    credit.set(0);
    // The puts that go on meanwhile pay for themselves, and a little more. So this goes no further
    // than the first count says, and counts again at each step.
    for (long left = Math.min(most, -roomWithin(capacity)), step; left > 0; left -= step) {
      long excess = -roomWithin(capacity);
      step = Math.min(Math.min(left, LARGEST_STEP), excess);
      // An entry far larger than the excess goes last, as it would leave the cache part empty.
      boolean hasMore =
          step > 0
              && (evictor.evict(step, excess + capacity / OVERSHOOT_DIVISOR)
                  || evictor.evict(step, Long.MAX_VALUE));
      removals.tell();
      if (!hasMore) {
        return;
      }
    }
  }
}
