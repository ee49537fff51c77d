package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code min-size} keeps, when other needs meet it. */
class MinSizeTest {
  private final CountingSource source = new CountingSource();

  private HeapConfig.Builder config(String type) {
    return Configs.of(type, 0).purgeDelay(HeapConfig.NEVER).source(source);
  }

  @Test
  void anIdleChunkGivesWayToMinSize() {
    try (Heap heap = Heaps.create(config("slab").maxSize(16 * MIB).build())) {
      heap.free(heap.malloc(14 * MIB));
      heap.reconfigure(c -> c.minSize(8 * MIB));
      assertThat(heap.stats().reservedBytes()).isEqualTo(8 * MIB);
    }
  }

  @Test
  void aTimerThatTheSourceHoldsUpDoesNotBringBackAnEarlierMinSize() {
    Semaphore lowered = new Semaphore(0);
    try (Heap heap =
        Heaps.create(config("tlsf").purgeDelay(Duration.ofMillis(20)).minSize(4 * MIB).build())) {
      // The block takes the kept chunk with it, which the timer makes up for.
      long block = heap.realloc(heap.malloc(3 * MIB), 40 * MIB);
      long acquisitions = source.acquisitions();
      source.beforeEachCall(
          () -> {
            if (source.acquisitions() > acquisitions) {
              lowered.acquireUninterruptibly();
              lowered.release();
            }
          });
      heap.free(block);
      Concurrently.await("the timer is in the source", lowered::hasQueuedThreads);
      heap.reconfigure(c -> c.minSize(0));
      long releases = source.releases();
      lowered.release();
      Concurrently.await("its chunk has gone back", () -> source.releases() > releases);
      assertThat(source.outstandingBytes()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void largeBlocksThatFillTheLimitDoNotStandInTheWayOfMinSize(String type) {
    try (Heap heap =
        Heaps.create(config(type).purgeDelay(Duration.ofMillis(20)).maxSize(16 * MIB).build())) {
      long[] blocks = Configs.allocate(heap, 5, 3 << 20);
      heap.reconfigure(c -> c.minSize(8 * MIB));
      assertThat(heap.stats().reservedBytes()).isEqualTo(15 * MIB);
      Arrays.stream(blocks).forEach(heap::free);
      Concurrently.await("it holds its min-size", () -> source.outstandingBytes() == 8 * MIB);
    }
  }

  @Test
  void smallKeptChunksThatAreEmptyGiveWayToABlockWhenTheLargeOneIsFull() {
    try (Heap heap = Heaps.create(Configs.of("tlsf", 0).minSize(MIB).maxSize(2 * MIB).build())) {
      heap.malloc(MIB);
      heap.reconfigure(c -> c.chunkSize(64 << 10).minSize(2 * MIB));
      assertThat(heap.tryMalloc(MIB / 2, 16)).isNotZero();
    }
  }

  @Test
  void aMinSizeThatTheLimitLacksAGranuleForReturns() {
    try (Heap heap = Heaps.create(config("tlsf").minSize(MIB).maxSize(16 * MIB + 8).build())) {
      heap.malloc(15 * MIB);
      heap.reconfigure(c -> c.minSize(MIB + 8));
      assertThat(heap.stats().reservedBytes()).isEqualTo(16 * MIB);
    }
  }

  @Test
  void aSourceThatOthersMayShareGetsNoKeptChunkBack() {
    try (Heap heap = Heaps.create(config("tlsf").minSize(8 * MIB).maxSize(16 * MIB).build())) {
      assertThat(heap.tryMalloc(12 * MIB, 16)).isZero();
      assertThat(source.releases()).isZero();
    }
  }

  @Test
  void minSizeOutlastsABlockThatItGaveWayToAndOneThatWasRefused() {
    try (Heap heap =
        Heaps.create(Configs.of("tlsf purge-delay=never min-size=8m max-size=16m", 0).build())) {
      heap.free(heap.malloc(12 * MIB));
      assertThat(heap.trim()).isEqualTo(4 * MIB);
      heap.malloc(1000);
      assertThat(heap.tryMalloc(12 * MIB, 16)).isZero();
      heap.trim();
      assertThat(heap.stats().reservedBytes()).isEqualTo(8 * MIB);
      assertThat(heap.stats().residentBytes()).isGreaterThanOrEqualTo(8 * MIB);
    }
  }

  @Test
  void aSourceThatTrimsTheHeapGivesItsMinSizeOnce() {
    try (Heap heap = Heaps.create(config("tlsf").build())) {
      source.beforeEachCall(heap::trim);
      heap.reconfigure(c -> c.minSize(MIB));
      source.beforeEachCall(() -> {});
      assertThat(source.acquisitions()).isOne();
    }
  }
}
