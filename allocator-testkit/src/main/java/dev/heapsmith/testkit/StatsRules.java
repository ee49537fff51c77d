package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The statistics are exact while no call is under way. */
abstract class StatsRules extends Rules {
  StatsRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void countersFollowCallsFromAnyThread() {
    Heap heap = open(limitedTo(4 * MIB));
    List<Long> blocks = allocate(heap, 100, size(100));
    blocks.addAll(allocate(heap, 2, size(100_000)));
    long peak = usable(heap, blocks);
    assertEquals(peak, heap.stats().usedBytes());
    freeAll(heap, blocks.subList(0, 10));
    Concurrently.run(1, i -> freeAll(heap, blocks.subList(10, 30)));
    assertEquals(0, heap.tryMalloc(5 * MIB, 1));
    assertThrows(HeapExhaustedException.class, () -> heap.malloc(5 * MIB));
    List<Long> expected =
        List.of(
            102L,
            30L,
            72L,
            2L,
            usable(heap, blocks.subList(30, 102)),
            peak,
            source.outstandingBytes(),
            source.peakBytes());
    Concurrently.run(
        1,
        i -> {
          HeapStats stats = heap.stats();
          assertEquals(
              expected,
              List.of(
                  stats.allocations(),
                  stats.frees(),
                  stats.liveBlocks(),
                  stats.failures(),
                  stats.usedBytes(),
                  stats.peakUsedBytes(),
                  stats.reservedBytes(),
                  stats.peakReservedBytes()));
        });
    close(heap);
    assertEquals(
        List.of(72L, 0L), List.of(heap.stats().liveBlocks(), heap.stats().reservedBytes()));
  }

  private static long usable(Heap heap, List<Long> blocks) {
    return blocks.stream().mapToLong(address -> heap.segment(address).byteSize()).sum();
  }

  @Test
  void theLargestFreeBlockCanBeAllocated() {
    Heap heap = open(limitedTo(MIB));
    List<Long> blocks = fill(heap, size(100_001));
    heap.freeze();
    heap.free(blocks.get(1));
    heap.trim();
    long largest = heap.stats().largestFreeBlock();
    assertTrue(largest >= size(32 * KIB));
    heap.malloc(largest);
  }

  @Test
  void anUnsynchronisedHeapCanBeWatched() {
    Heap heap = open(config().threadSafe(false).chunkSize(64 * KIB));
    AtomicBoolean done = new AtomicBoolean();
    Concurrently.run(
        2,
        thread -> {
          if (thread == 0) {
            IntStream.range(0, 20)
                .forEach(round -> freeAll(heap, allocate(heap, 300, size(50L * round))));
            done.set(true);
          }
          while (!done.get()) {
            assertTrue(heap.stats().liveBlocks() >= 0);
          }
        });
    assertEquals(6000, heap.stats().frees());
  }

  @Test
  @SuppressWarnings("ThreadPriorityCheck")
  void allocationsAndFreesNeverFall() {
    Heap heap = open(config());
    AtomicInteger working = new AtomicInteger(2);
    AtomicLong handedOver = new AtomicLong();
    Concurrently.run(
        3,
        thread -> {
          if (thread > 0) {
            try {
              for (int i = 0; i < 10_000; i++) {
                heap.free(heap.malloc(size(48)));
                heap.free(handedOver.getAndSet(heap.malloc(size(16L << i % 8))));
              }
            } finally {
              working.decrementAndGet();
            }
            return;
          }
          for (HeapStats before = heap.stats(); working.get() > 0; ) {
            HeapStats now = heap.stats();
            assertTrue(now.allocations() >= before.allocations(), "allocations fell");
            assertTrue(now.frees() >= before.frees(), "frees fell");
            before = now;
            // A monitor is not fair, and this loop alone could keep the others out.
            Thread.yield();
          }
        });
    assertEquals(
        List.of(40_000L, 39_999L), List.of(heap.stats().allocations(), heap.stats().frees()));
  }
}
