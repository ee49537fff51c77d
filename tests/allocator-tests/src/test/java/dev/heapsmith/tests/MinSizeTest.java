package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.testkit.CountingSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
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

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void largeBlocksThatFillTheLimitCountTowardsMinSize(String type) {
    try (Heap heap = Heaps.create(config(type).maxSize(16 * MIB).build())) {
      long[] blocks = Configs.allocate(heap, 5, 3 << 20);
      heap.reconfigure(c -> c.minSize(8 * MIB));
      Arrays.stream(blocks).forEach(heap::free);
      heap.trim();
      assertThat(source.outstandingBytes())
          .as("min-size, and less than a block more")
          .isBetween(8L * MIB, 11L * MIB - 1);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aSmallMinSizeDoesNotHoldOnToAHugeChunk(String type) {
    try (Heap heap = Heaps.create(config(type).minSize(4 * MIB).build())) {
      long block = heap.realloc(heap.malloc(3 * MIB), 40 * MIB);
      heap.trim();
      heap.free(block);
      heap.trim();
      assertThat(source.outstandingBytes()).isEqualTo(4 * MIB);
    }
  }

  @Test
  void noThreadSeesAChangeThatTheSourceRefuses() {
    try (Heap heap = Heaps.create(config("tlsf").maxSize(MIB).build())) {
      List<Long> seen = new ArrayList<>();
      source.beforeEachCall(
          () -> {
            seen.add(heap.config().maxSize());
            throw new UnsupportedOperationException("no memory today");
          });
      assertThatThrownBy(() -> heap.reconfigure(c -> c.maxSize(8 * MIB).minSize(4 * MIB)))
          .isInstanceOf(HeapConfigException.class)
          .hasMessageContaining("min-size");
      source.beforeEachCall(() -> {});
      assertThat(seen).containsOnly(MIB);
      assertThat(heap.tryMalloc(2 * MIB, 16)).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "tlsf debug=true"})
  void aChangeThatIsRefusedHalfwayLeavesNoTrace(String type) {
    try (Heap heap = Heaps.create(config(type).chunkSize(MIB).maxSize(MIB).build())) {
      Memory memory = requireNonNull(new InnerHeap(heap).memory());
      HeapStats before = heap.stats();
      List<HeapStats> seen = new ArrayList<>();
      List<Boolean> seenAboveLimit = new ArrayList<>();
      source.beforeEachCall(
          () -> {
            seen.add(CompletableFuture.supplyAsync(heap::stats).join());
            seenAboveLimit.add(memory.isAboveLimit());
            if (seen.size() == 3) {
              throw new UnsupportedOperationException("no more memory today");
            }
          });
      assertThatThrownBy(() -> heap.reconfigure(c -> c.maxSize(8 * MIB).minSize(6 * MIB)))
          .isInstanceOf(HeapConfigException.class);
      source.beforeEachCall(() -> {});
      assertThat(seenAboveLimit).hasSize(5).containsOnly(false);
      assertThat(seen).containsOnly(before);
      assertThat(heap.stats()).isEqualTo(before);
      assertThat(source.outstandingBytes()).isZero();
      assertThat(heap.tryMalloc(16, 16)).isNotZero();
    }
  }

  @Test
  void aChunkOfARefusedChangeThatTheSourceWillNotTakeBackIsReleasedLater() {
    try (Heap heap = Heaps.create(config("tlsf").chunkSize(MIB).build())) {
      source.beforeEachCall(
          () -> {
            if (source.acquisitions() == 2) {
              throw new UnsupportedOperationException("out of order");
            }
          });
      assertThatThrownBy(() -> heap.reconfigure(c -> c.minSize(2 * MIB)))
          .isInstanceOf(HeapConfigException.class);
      source.beforeEachCall(() -> {});
      assertThat(heap.stats().reservedBytes()).isEqualTo(source.outstandingBytes()).isEqualTo(MIB);
      heap.trim();
      assertThat(source.outstandingBytes()).isZero();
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
  void nothingBelowMinSizeIsReleasedUnlessThatServesARefusedBlock() {
    try (Heap heap =
        Heaps.create(config("tlsf chunk-size=1m").minSize(8 * MIB).maxSize(16 * MIB).build())) {
      long other = heap.malloc(7 * MIB);
      assertThat(heap.tryMalloc(12 * MIB, 16)).isZero();
      assertThat(source.releases()).isZero();
      heap.free(other);
      heap.free(heap.malloc(12 * MIB));
      heap.trim();
      assertThat(source.outstandingBytes()).isGreaterThanOrEqualTo(8 * MIB);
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
