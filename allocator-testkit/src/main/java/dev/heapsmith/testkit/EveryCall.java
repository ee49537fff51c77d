package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.heapsmith.Heap;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * One of each call that changes a heap, for the tests that cut calls short. None loses track of a
 * block that it still holds.
 */
final class EveryCall {
  private final Heap heap;
  private final long largest;
  private final long[] blocks = new long[32];
  private int step;

  EveryCall(Heap heap, long largest) {
    this.heap = heap;
    this.largest = largest;
  }

  List<Runnable> all() {
    return List.of(
        () -> replace(48),
        () -> replace(3000),
        () -> replace(100_000),
        () -> heap.free(heap.allocate(size(500))),
        () ->
            heap.free(
                heap.realloc(heap.realloc(heap.malloc(size(40)), size(90_000)), size(200_000))),
        () -> heap.free(heap.relocate(heap.malloc(size(100)))),
        () -> heap.tryMalloc(1L << 50, 1),
        this::trimAfterUse,
        () -> heap.reconfigure(config -> config.maxSize((8L << 20) + step++)),
        () -> heap.walk((address, size, used) -> {}),
        heap::stats);
  }

  private long size(long wanted) {
    return Math.min(largest, wanted);
  }

  /** Frees one block and allocates another, which now and then needs a new page or chunk. */
  void replace(long wanted) {
    int slot = step++ & (blocks.length - 1);
    long old = blocks[slot];
    blocks[slot] = 0;
    heap.free(old);
    blocks[slot] = heap.malloc(size(wanted + step % 7 * 16L));
  }

  private void trimAfterUse() {
    heap.free(heap.malloc(size(20_000)));
    heap.trim();
  }

  /** Checks that a heap is sound, serves another thread, and gives everything back by itself. */
  static void checkRecovered(Heap heap) {
    Concurrently.run(
        1,
        thread -> {
          heap.verify();
          List<Long> live = new ArrayList<>();
          heap.malloc(1);
          heap.walk(
              (address, size, used) -> {
                if (used) {
                  live.add(address);
                }
              });
          assertEquals(live.size(), heap.stats().liveBlocks());
          live.forEach(heap::free);
        });
    heap.reconfigure(config -> config.purgeDelay(Duration.ofMillis(20)));
    try {
      Concurrently.await("all memory has gone back", () -> heap.stats().reservedBytes() == 0);
    } catch (AssertionError e) {
      throw new AssertionError(heap.stats() + "; a trim gave back " + heap.trim(), e);
    }
  }
}
