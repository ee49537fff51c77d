package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.Waiting;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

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

  /**
   * A compaction that stands still for this long is inside a source, which may be waiting for us.
   */
  private static final long STALL_NANOS = 50_000_000;

  private final InnerHeap store;
  private final Heap heap;
  private final HandleTable table;
  private final LongUnaryOperator relocate;
  private final AtomicInteger cursor = new AtomicInteger();

  /** The free bytes at which compaction last failed to help, or 0. */
  private volatile long futileAt;

  /** The thread that compacts for its request. Others wait, or they would fill what it empties. */
  private final AtomicReference<@Nullable Thread> urgent = new AtomicReference<>();

  @SuppressWarnings("UnnecessaryMethodReference")
  Compactor(InnerHeap store, HandleTable table) {
    this.store = store;
    heap = store.heap();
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
    Headroom.ensure();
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
    Headroom.ensure();
    store.replanCompaction();
    boolean moved = false;
    for (int index = 0, end = table.end(); index < end; index++) {
      moved |= table.relocate(index, relocate);
    }
    return moved;
  }

  void awaitUrgentWork() {
    long moves = -1;
    long lastMoveNanos = 0;
    for (int round = 0; urgent.get() != null && urgent.get() != Thread.currentThread(); round++) {
      if (moves != table.moves()) {
        moves = table.moves();
        lastMoveNanos = System.nanoTime();
      } else if (System.nanoTime() - lastMoveNanos > STALL_NANOS) {
        urgent.set(null);
      }
      Waiting.pause(round);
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
    Thread self = Thread.currentThread();
    while (!urgent.compareAndSet(null, self) && urgent.get() != self) {
      awaitUrgentWork();
    }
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
      urgent.compareAndSet(self, null);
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
