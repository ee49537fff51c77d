package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import java.util.concurrent.atomic.LongAdder;

/**
 * How full an allocator's heap is. {@link Heap#stats} is too slow to call for each read, so this
 * counts the allocator's buffers as they come and go, and samples the heap for everything else.
 */
final class Occupancy {
  private static final long SAMPLE_NANOS = MILLISECONDS.toNanos(10);

  /** Where connections stop whose peers do not take what is written to them. */
  final Watermark congested = new Watermark(() -> usedBytes() >= limit() / 2);

  /** Where connections stop that hold much, so that there is room for one of them to finish. */
  final Watermark low = new Watermark(() -> isAtWatermark(2));

  /** Where all connections stop, but for the one whose turn it is. */
  final Watermark high = new Watermark(() -> isAtWatermark(3));

  private final Heap heap;
  private final LongAdder countedBytes = new LongAdder();

  // An allocator that no HeapBackPressure asks does not pay for counting.
  private volatile boolean counting;

  // Racing updates of these may each be off by the buffers in flight. The next one replaces them.
  private volatile long baseline;
  private volatile boolean reserveOpen;
  private volatile long uncountedBytes;
  private volatile long sampledAt = System.nanoTime() - SAMPLE_NANOS;

  Occupancy(Heap heap) {
    this.heap = heap;
  }

  long limit() {
    return heap.config().maxSize();
  }

  long room() {
    return limit() - usedBytes();
  }

  void startCounting() {
    counting = true;
  }

  boolean isCounting() {
    return counting;
  }

  /** Notes that the buffers have grown by so many bytes, or shrunk if that is negative. */
  void add(long bytes) {
    if (counting) {
      countedBytes.add(bytes);
      if (bytes < 0) {
        wakeWaiters();
      }
    }
  }

  /** Wakes those whose watermark is no longer reached. */
  void wakeWaiters() {
    high.wakeIfBelow();
    low.wakeIfBelow();
    congested.wakeIfBelow();
  }

  void removeWaiter(Runnable waiter) {
    high.removeWaiter(waiter);
    low.removeWaiter(waiter);
    congested.removeWaiter(waiter);
  }

  /**
   * Sets how many of the used bytes no reading will free, such as those of stalled clients and of
   * the heap's other users. {@link #low} and {@link #high} divide the rest of the heap.
   */
  void setBaseline(long bytes) {
    baseline = Math.max(0, bytes);
  }

  private boolean isAtWatermark(int quartersAboveBaseline) {
    long used = usedBytes();
    long limit = limit();
    long base = Math.min(baseline, used);
    if (base < baseline) {
      baseline = base;
    }
    if (reserveOpen && used < limit / 4 * 3) {
      reserveOpen = false;
    }
    return used - base >= (limit - base) / 4 * quartersAboveBaseline
        || (!reserveOpen && used >= reserveStart());
  }

  /** The last eighth of the heap is a reserve for the answers to what has been read. */
  private long reserveStart() {
    return limit() / 8 * 7;
  }

  boolean hasReachedReserve() {
    return usedBytes() >= reserveStart();
  }

  /** Sets whether reads may use the reserve. It shuts when the usage falls below three quarters. */
  void setReserveOpen(boolean isOpen) {
    reserveOpen = isOpen;
  }

  boolean isReserveOpen() {
    return reserveOpen;
  }

  long usedBytes() {
    long now = System.nanoTime();
    if (now - sampledAt >= SAMPLE_NANOS) {
      sampledAt = now;
      HeapStats stats = heap.stats();
      // A closed heap reserves nothing. It must look empty, so that its waiters wake and fail.
      uncountedBytes = Math.min(stats.usedBytes(), stats.reservedBytes()) - countedBytes.sum();
    }
    return Math.max(0, uncountedBytes + countedBytes.sum());
  }
}
