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
  private static final int READS_PER_HEAP = 128;

  /** Where channels stop reading whose peers do not take what is written to them. */
  final Watermark halfFull;

  /** Where all channels stop reading. The rest is for the answers to what they have read. */
  final Watermark nearlyFull;

  private final Heap heap;
  private final LongAdder countedBytes = new LongAdder();

  // An allocator that no HeapBackPressure asks does not pay for counting.
  private volatile boolean counting;

  // Racing samples may each be off by the buffers in flight. The next one replaces them.
  private volatile long uncountedBytes;
  private volatile long sampledAt = System.nanoTime() - SAMPLE_NANOS;

  Occupancy(Heap heap) {
    this.heap = heap;
    halfFull = new Watermark(() -> usedBytes() >= heap.config().maxSize() / 2);
    nearlyFull = new Watermark(() -> usedBytes() >= heap.config().maxSize() / 4 * 3);
  }

  /** Keeps reads so small that their answers fit in the holes of a nearly full heap. */
  int largestRead() {
    return Math.clamp(heap.config().maxSize() / READS_PER_HEAP, 1, Integer.MAX_VALUE);
  }

  void startCounting() {
    counting = true;
  }

  /** Notes that the buffers have grown by so many bytes, or shrunk if that is negative. */
  void add(long bytes) {
    if (counting) {
      countedBytes.add(bytes);
      if (bytes < 0) {
        nearlyFull.wakeIfBelow();
        halfFull.wakeIfBelow();
      }
    }
  }

  private long usedBytes() {
    long now = System.nanoTime();
    if (now - sampledAt >= SAMPLE_NANOS) {
      sampledAt = now;
      HeapStats stats = heap.stats();
      // A closed heap reserves nothing. It must look empty, so that its waiters wake and fail.
      uncountedBytes = Math.min(stats.usedBytes(), stats.reservedBytes()) - countedBytes.sum();
    }
    return uncountedBytes + countedBytes.sum();
  }
}
