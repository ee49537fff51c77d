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
  final Watermark unwritable = new Watermark(() -> usedBytes() >= limit() / 2);

  /** Where connections stop that hold much, so that there is room for one of them to finish. */
  final Watermark low = new Watermark(() -> hasUsedQuartersAboveBaseline(2));

  /** Where all connections stop. The rest is for the answers to what they have read. */
  final Watermark high = new Watermark(() -> hasUsedQuartersAboveBaseline(3));

  private final Heap heap;
  private final LongAdder countedBytes = new LongAdder();

  // An allocator that no HeapBackPressure asks does not pay for counting.
  private volatile boolean counting;

  // Racing updates of these may each be off by the buffers in flight. The next one replaces them.
  private volatile long baseline;
  private volatile long uncountedBytes;
  private volatile long sampledAt = System.nanoTime() - SAMPLE_NANOS;

  Occupancy(Heap heap) {
    this.heap = heap;
  }

  long limit() {
    return heap.config().maxSize();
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
    unwritable.wakeIfBelow();
  }

  void removeWaiter(Runnable waiter) {
    high.removeWaiter(waiter);
    low.removeWaiter(waiter);
    unwritable.removeWaiter(waiter);
  }

  /**
   * Sets how many of the used bytes no reading will free, such as those of stalled clients and of
   * the heap's other users. {@link #low} and {@link #high} divide the rest of the heap.
   */
  void setBaseline(long bytes) {
    baseline = Math.max(0, bytes);
  }

  private boolean hasUsedQuartersAboveBaseline(int quarters) {
    long used = usedBytes();
    long base = baseline;
    if (used < base) {
      base = used;
      setBaseline(used);
    }
    return used - base >= (limit() - base) / 4 * quarters;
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
