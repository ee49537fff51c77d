package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** {@code max-size} is exact, and a frozen heap neither takes nor gives. */
abstract class LimitRules extends Rules {
  LimitRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void theLastChunkIsCutToFit() {
    Heap heap = open(config().chunkSize(64 * KIB).maxSize(100 * KIB));
    fill(heap, size(200));
    assertTrue(source.peakBytes() <= 100 * KIB);
    assertTrue(source.outstandingBytes() > 96 * KIB);
    assertEquals(
        AllocationFailure.Reason.LIMIT,
        assertThrows(HeapExhaustedException.class, () -> heap.malloc(size(200))).reason());
  }

  @Test
  void theMinSizeIsTakenAtCreationAndNeverGivenBack() {
    Heap heap =
        open(
            contract
                .config()
                .source(source)
                .minSize(MIB)
                .maxSize(4 * MIB)
                .purgeDelay(Duration.ZERO));
    long held = source.outstandingBytes();
    assertTrue(held >= MIB && held < MIB + 64 * KIB);
    freeAll(heap, allocate(heap, 100, size(5000)));
    heap.trim();
    assertEquals(
        List.of(held, held, 0L),
        List.of(source.outstandingBytes(), source.peakBytes(), source.purgedBytes()));
    Exception tooMuch =
        assertThrows(HeapConfigException.class, () -> open(config().minSize(2 * MIB).maxSize(MIB)));
    assertTrue(String.valueOf(tooMuch.getMessage()).contains("min-size"));
  }

  @Test
  void theMinSizeIsTakenOnceThoughTheSourceIsSlow() throws InterruptedException {
    Heap heap = open(contract.config().source(source));
    AtomicLong heldAtReturn = new AtomicLong();
    Thread rival =
        new Thread(
            () -> {
              heap.reconfigure(_ -> {});
              heldAtReturn.set(heap.stats().reservedBytes());
            });
    source.beforeEachCall(
        () -> {
          source.beforeEachCall(() -> {});
          rival.start();
          Concurrently.await(
              "the other change waits or has ended",
              () -> rival.getState() == Thread.State.TIMED_WAITING || !rival.isAlive());
        });
    heap.reconfigure(config -> config.minSize(MIB));
    rival.join();
    assertEquals(List.of(1L, 1L), List.of(source.peakBytes() / MIB, heldAtReturn.get() / MIB));
  }

  @Test
  void theMinSizeMayEqualAnyLimit() {
    Heap heap = open(contract.config().minSize(3_000_001).maxSize(3_000_001));
    assertTrue(heap.stats().reservedBytes() > 3_000_001 - 64 * KIB);
  }

  @Test
  void threadsNeverPassTheLimit() {
    Heap heap = open(config().chunkSize(32 * KIB).maxSize(500 * KIB).purgeDelay(Duration.ZERO));
    Concurrently.run(
        8,
        thread -> {
          for (int round = 0; round < 3; round++) {
            freeAll(heap, fill(heap, size(700L << thread)));
          }
        });
    assertTrue(source.peakBytes() <= 500 * KIB);
    assertTrue(heap.stats().peakReservedBytes() <= 500 * KIB);
  }

  @Test
  void aRegionOfFiftyKibServesMixedSizes() {
    try (Arena arena = Arena.ofShared()) {
      Heap heap = open(config().source(MemorySources.of(arena.allocate(50 * KIB, 16))));
      List<Long> blocks =
          LongStream.range(1, 40).map(i -> heap.malloc(size(i * 32))).boxed().toList();
      freeAll(heap, blocks);
      heap.free(heap.malloc(size(30 * KIB)));
      assertEquals(
          AllocationFailure.Reason.TOO_LARGE,
          assertThrows(HeapExhaustedException.class, () -> heap.malloc(51 * KIB)).reason());
      heap.verify();
      close(heap);
    }
  }

  @Test
  void smallChunksServeEverySize() {
    Heap heap = open(config().chunkSize(16 * KIB));
    for (long size = 1; size < 100 * KIB; size += 1 + size / 4) {
      assertTrue(heap.segment(heap.malloc(size(size))).byteSize() >= size(size));
    }
  }

  @Test
  void aFrozenHeapNeitherTakesNorGivesAndReusesLargeBlocks() {
    Heap heap =
        open(
            limitedTo(4 * MIB)
                .chunkSize(64 * KIB)
                .largeBlocks(HeapConfig.LargeBlocks.DIRECT)
                .purgeDelay(Duration.ZERO));
    long large = heap.malloc(size(256 * KIB));
    long held = source.outstandingBytes();
    long calls = source.acquisitions();
    heap.freeze();
    heap.free(large);
    assertEquals(0, heap.trim());
    List<Long> blocks = fill(heap, size(1000));
    assertTrue(
        isPool() || blocks.size() > contract.smallBlocksInALargeOne(),
        "small blocks use the large one's memory");
    assertEquals(
        AllocationFailure.Reason.FROZEN,
        assertThrows(HeapExhaustedException.class, () -> heap.malloc(size(1000))).reason());
    assertEquals(
        AllocationFailure.Reason.TOO_LARGE,
        assertThrows(HeapExhaustedException.class, () -> heap.malloc(MIB)).reason());
    freeAll(heap, blocks);
    heap.malloc(size(256 * KIB));
    assertEquals(
        List.of(held, calls, true),
        List.of(source.outstandingBytes(), source.acquisitions(), heap.isFrozen()));
    heap.unfreeze();
    fill(heap, size(30_000));
    assertTrue(source.outstandingBytes() > held);
  }

  @Test
  void theLimitAndTheSourceChangeUnderLiveBlocks() {
    Heap heap = open(limitedTo(256 * KIB));
    List<Long> old = fill(heap, size(1000));
    CountingSource second = new CountingSource();
    heap.reconfigure(c -> c.maxSize(512 * KIB).source(second));
    List<Long> recent = fill(heap, size(1000));
    assertTrue(second.outstandingBytes() > 0);
    heap.reconfigure(c -> c.maxSize(64 * KIB));
    freeAll(heap, old);
    freeAll(heap, recent);
    heap.trim();
    assertEquals(0, source.outstandingBytes() + second.outstandingBytes());
    fill(heap, size(1000));
    assertTrue(second.outstandingBytes() <= 64 * KIB);
  }

  /** Returns the counted source as a user's, which runs an action when asked for its capacity. */
  private MemorySource sourceWithCapacity(Runnable whenAsked) {
    return new MemorySource() {
      @Override
      public @Nullable MemorySegment acquire(long size, long alignment) {
        return source.acquire(size, alignment);
      }

      @Override
      public void release(MemorySegment chunk) {
        source.release(chunk);
      }

      @Override
      public long capacity() {
        whenAsked.run();
        return Long.MAX_VALUE;
      }
    };
  }

  @Test
  void aFrozenHeapMakesNoCallToItsSource() {
    AtomicInteger calls = new AtomicInteger();
    source.beforeEachCall(calls::incrementAndGet);
    Heap heap = open(config().source(sourceWithCapacity(calls::incrementAndGet)));
    long block = heap.malloc(1);
    heap.freeze();
    calls.set(0);
    assertEquals(0, heap.tryMalloc(8 * MIB, 1));
    assertThrows(HeapExhaustedException.class, () -> heap.realloc(block, 8 * MIB));
    freeAll(heap, fill(heap, size(1000)));
    heap.reconfigure(c -> c.maxSize(64 * MIB));
    heap.free(block);
    heap.trim();
    assertEquals(0, calls.get());
  }

  @Test
  void aRefusalIsForgottenOnceTheSourceGivesAgain() {
    Thread first = Thread.currentThread();
    CompletableFuture<Long> firstResult = new CompletableFuture<>();
    // The second request finds the whole limit promised to the first, and hears no more until the
    // source has refused that.
    MemorySource slow =
        sourceWithCapacity(
            () -> {
              if (Thread.currentThread() != first) {
                firstResult.join();
              }
            });
    Heap heap = open(config().source(slow).chunkSize(MIB).maxSize(MIB));
    FutureTask<Long> second = new FutureTask<>(() -> heap.tryMalloc(size(48), 1));
    Thread other = Thread.ofPlatform().daemon().unstarted(second);
    source.beforeEachCall(
        () -> {
          if (other.getState() == Thread.State.NEW) {
            other.start();
            Concurrently.await("the other waits", () -> other.getState() != Thread.State.RUNNABLE);
          }
          throw new UnsupportedOperationException("the source has nothing for now");
        });
    firstResult.complete(heap.tryMalloc(size(48), 1));
    assertEquals(0, firstResult.join());
    assertEquals(0, assertDoesNotThrow(() -> second.get()));
    source.beforeEachCall(() -> {});
    assertNotEquals(0, heap.tryMalloc(size(48), 1));
  }
}
