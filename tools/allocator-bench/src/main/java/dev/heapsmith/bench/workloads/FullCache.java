package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import java.time.Duration;
import java.util.concurrent.Phaser;
import java.util.stream.IntStream;

/** A cache at its limit, whose handler evicts the oldest entry. An operation is one put. */
final class FullCache implements Workload {
  private static final int BATCH = 256;
  private static final int RING = 1 << 20;

  private final Heap heap;
  private final Script script = new Script(1, Script::logUniform, 1);
  private final long[] entries = new long[RING];
  private int oldest;
  private int newest;

  FullCache(Heap heap, int idleThreads) {
    this.heap = heap;
    heap.reconfigure(
        config -> config.maxSize(16 << 20).errorHandler(HeapErrorHandler.evicting(this::evictOne)));
    Phaser used = new Phaser(idleThreads + 1);
    for (int i = 0; i < idleThreads; i++) {
      Thread.ofPlatform()
          .daemon()
          .start(
              () -> {
                IntStream.range(0, 5000).forEach(call -> heap.free(heap.malloc(64)));
                used.arrive();
                Uninterruptibles.sleepUninterruptibly(Duration.ofDays(1));
              });
    }
    used.arriveAndAwaitAdvance();
    while (oldest == 0) {
      run();
    }
  }

  private boolean evictOne() {
    heap.free(entries[oldest++ & (RING - 1)]);
    return true;
  }

  @Override
  public int run() {
    for (int i = 0; i < BATCH; i++) {
      long entry = heap.malloc(script.size(newest));
      entries[newest++ & (RING - 1)] = entry;
    }
    return BATCH;
  }
}
