package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Phaser;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.IntConsumer;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

/** Any thread may free any block, and no thread takes memory to its grave. */
abstract class ThreadRules extends Rules {
  ThreadRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void threadsFreeEachOthersBlocksWhileTheHeapIsTrimmed() {
    Heap heap = open(config().chunkSize(256 * KIB).purgeDelay(Duration.ofMillis(1)));
    AtomicLongArray slots = new AtomicLongArray(256);
    long largest = size(50_000);
    IntConsumer churn =
        thread -> {
          RandomGenerator random = new SplittableRandom(thread);
          for (int step = 1; step <= 3000; step++) {
            long address =
                heap.malloc(Math.min(largest, 8 + random.nextLong(8L << random.nextInt(14))));
            Contents.fill(heap.segment(address).asSlice(0, 8), address);
            long old = slots.getAndSet(random.nextInt(slots.length()), address);
            if (old != 0) {
              Contents.check(heap.segment(old).asSlice(0, 8), old);
              heap.free(old);
            }
            if (step % 1000 == 0) {
              heap.trim();
              heap.verify();
            }
          }
        };
    Concurrently.run(
        4,
        thread -> {
          if (thread == 0) {
            Concurrently.run(Thread.ofVirtual(), 3, virtual -> churn.accept(-1 - virtual));
          } else {
            churn.accept(thread);
          }
        });
    assertEquals(slots.length(), heap.stats().liveBlocks());
  }

  @Test
  void threadsThatComeAndGoLeaveNoMemoryBehind() {
    Heap heap = open(config().chunkSize(256 * KIB).option("debug-quarantine", 0));
    IntConsumer visit = thread -> freeAll(heap, allocate(heap, 4, size(3000)));
    for (int i = 0; i < 200; i++) {
      Concurrently.run(1, visit);
    }
    assertTrue(source.peakBytes() <= 512 * KIB);
    // Few hold blocks at a time, but all stay alive, so whatever each kept would add up.
    Semaphore turns = new Semaphore(4);
    Phaser allHaveVisited = new Phaser(5000);
    Concurrently.run(
        Thread.ofVirtual(),
        5000,
        thread -> {
          turns.acquireUninterruptibly();
          try {
            visit.accept(thread);
          } finally {
            turns.release();
            allHaveVisited.arriveAndAwaitAdvance();
          }
        });
    long cached = source.peakBytes();
    assertTrue(
        cached <= Runtime.getRuntime().availableProcessors() * MIB, cached + " bytes are cached");
    heap.trim();
    assertEquals(0, source.outstandingBytes());
  }

  @Test
  void theCommonPoolKeepsItsCaches() {
    Heap heap = open(config().chunkSize(256 * KIB).option("debug-quarantine", 0));
    for (int i = 0; i < 300; i++) {
      CompletableFuture.runAsync(
              () -> heap.free(heap.malloc(size(3000))), ForkJoinPool.commonPool())
          .join();
    }
    assertTrue(source.peakBytes() <= (1L + ForkJoinPool.getCommonPoolParallelism()) * 256 * KIB);
  }
}
