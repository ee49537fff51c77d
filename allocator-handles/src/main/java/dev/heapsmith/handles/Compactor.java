package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Fronts;
import dev.heapsmith.core.sync.Backoff;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;

/**
 * Moves blocks together: when it is asked to, and when a request fails although its bytes are free.
 */
final class Compactor {
  /**
   * A pass empties pages, the next the chunks that this has left sparse, and a third the
   * stragglers.
   */
  private static final int MAX_PASSES = 3;

  /**
   * After a compaction that did not help, this fraction of the heap must fall free before a small
   * request tries another.
   */
  private static final int PATIENCE_DIVISOR = 64;

  private final Heap heap;
  private final HandleTable table;
  private final LongUnaryOperator relocate;
  private final AtomicInteger cursor = new AtomicInteger();

  /** The free bytes at which compaction last failed to help, or 0. */
  private volatile long futileAt;

  /** Set while a request compacts. Others wait, as they would fill what is being emptied. */
  private volatile boolean urgent;

  @SuppressWarnings("UnnecessaryMethodReference")
  Compactor(Heap heap, HandleTable table) {
    this.heap = heap;
    this.table = table;
    relocate = heap::relocate;
  }

  long compact() {
    long before = heap.stats().reservedBytes();
    for (int pass = 0; pass < MAX_PASSES && pass(); pass++) {
      heap.trim();
    }
    heap.trim();
    return Math.max(0, before - heap.stats().reservedBytes());
  }

  long compact(int maxHandles) {
    checkArgument(maxHandles >= 0, "%s handles is negative", maxHandles);
    for (int left = maxHandles; left > 0; left--) {
      int index = cursor.updateAndGet(last -> last + 1 < table.end() ? last + 1 : Entries.NONE);
      if (index == Entries.NONE) {
        return heap.trim();
      }
      table.relocate(index, relocate);
    }
    return 0;
  }

  private boolean pass() {
    Fronts.replanCompaction(heap);
    boolean moved = false;
    for (int index = 0, end = table.end(); index < end; index++) {
      moved |= table.relocate(index, relocate);
    }
    return moved;
  }

  void awaitUrgentWork() {
    for (int round = 0; urgent && !Thread.holdsLock(this); round++) {
      Backoff.pause(round);
    }
  }

  /**
   * Repeats an attempt that was just refused, compacting first if that may help. Throws {@link
   * Refusal}.
   */
  long retry(Refusal refusal, long size, LongSupplier attempt) {
    if (refusal.reason() == AllocationFailure.Reason.TOO_LARGE
        || freeBytesIfWorthIt(refusal, size) == 0) {
      throw refusal;
    }
    synchronized (this) {
      urgent = true;
      try {
        for (int pass = 0; ; pass++) {
          try {
            // At first, in case another thread has just compacted.
            long address = attempt.getAsLong();
            futileAt = pass > 0 ? 0 : futileAt;
            return address;
          } catch (Refusal again) {
            long free = freeBytesIfWorthIt(again, size);
            if (free == 0 || pass == MAX_PASSES || !pass()) {
              futileAt = Math.max(futileAt, free);
              throw again;
            }
          }
        }
      } finally {
        urgent = false;
      }
    }
  }

  @SuppressWarnings(
      "NonAtomicVolatileUpdate") // A race only makes one compaction come sooner or later.
  private long freeBytesIfWorthIt(Refusal refusal, long size) {
    HeapStats stats = heap.stats();
    long most =
        refusal.reason() == AllocationFailure.Reason.LIMIT
            ? heap.config().maxSize()
            : stats.reservedBytes();
    long free = most - stats.usedBytes();
    futileAt = Math.min(futileAt, Math.max(1, free));
    long patience = size > most / PATIENCE_DIVISOR / 8 ? size / 4 : most / PATIENCE_DIVISOR;
    return free >= size && (futileAt == 0 || free >= futileAt + patience) ? free : 0;
  }
}
