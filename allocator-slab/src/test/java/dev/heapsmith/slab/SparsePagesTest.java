package dev.heapsmith.slab;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.MemoryPattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Size classes strand little more than a heap without them does. */
class SparsePagesTest {
  private static final long MIB = 1 << 20;

  private static Heap open(String type) {
    return Heaps.create(HeapConfig.builder(type).type(type).purgeDelay(HeapConfig.NEVER).build());
  }

  @ParameterizedTest
  @ValueSource(longs = {11, 12, 13, 14, 15, 16})
  void slabHoldsAtMostHalfAsMuchAgainAsTlsf(long seed) {
    try (Heap slab = open("slab");
        Heap tlsf = open("tlsf")) {
      assertThat(MemoryPattern.run(seed, slab, Long.MAX_VALUE).residentBytes())
          .isLessThan(
              MemoryPattern.run(seed, tlsf, Long.MAX_VALUE).residentBytes() * 3 / 2 + 4 * MIB);
    }
  }

  /** Fills 16 MiB with blocks that hold their addresses, and returns the one in 50 that stays. */
  private static long[] survivorsOfABatch(Heap heap, long size) {
    long[] blocks = LongStream.generate(() -> heap.malloc(size)).limit(16 * MIB / size).toArray();
    LongStream.of(blocks).forEach(block -> heap.set(JAVA_LONG, block, 0, block));
    IntStream.range(0, blocks.length).filter(i -> i % 50 != 0).forEach(i -> heap.free(blocks[i]));
    return IntStream.range(0, blocks.length)
        .filter(i -> i % 50 == 0)
        .mapToLong(i -> blocks[i])
        .toArray();
  }

  @Test
  void theGapsBetweenSurvivorsServeOtherSizes() {
    try (Heap heap = open("slab")) {
      long[] survivors = survivorsOfABatch(heap, 256);
      SizeClassUsage before = heap.sizeClasses().getFirst();
      assertThat(before.liveSlots()).isEqualTo(survivors.length);
      assertThat(before.idleBytes()).isGreaterThan(15 * MIB);

      LongStream.range(0, 16 * MIB / 1024).forEach(_ -> heap.malloc(1024));
      assertThat(heap.stats().peakReservedBytes()).isLessThan(16 * MIB * 5 / 4 + 4 * MIB);
      assertThat(heap.sizeClasses().getFirst().pages()).isLessThan(before.pages() / 2);
      for (long block : survivors) {
        assertThat(heap.get(JAVA_LONG, block, 0)).isEqualTo(block);
        assertThat(heap.sizeOf(block)).isEqualTo(256);
        heap.free(block);
        assertThatThrownBy(() -> heap.free(block)).isInstanceOf(InvalidBlockException.class);
      }
      heap.verify();
    }
  }

  @Test
  void survivorsCanBeReadAndFreedWhileTheirPagesSplit() {
    for (int round = 0; round < 10; round++) {
      try (Heap heap = open("slab")) {
        long[] survivors = survivorsOfABatch(heap, 256);
        Concurrently.run(
            3,
            thread -> {
              if (thread == 2) {
                LongStream.range(0, 4096)
                    .map(_ -> heap.malloc(4096))
                    .boxed()
                    .toList()
                    .forEach(heap::free);
              }
              for (int i = thread; thread < 2 && i < survivors.length; i += 2) {
                for (int later = i; later < survivors.length; later += 2) {
                  assertThat(heap.get(JAVA_LONG, survivors[later], 0)).isEqualTo(survivors[later]);
                }
                heap.free(survivors[i]);
              }
            });
        assertThat(heap.stats().liveBlocks()).isZero();
        assertThat(heap.stats().usedBytes()).isZero();
        heap.verify();
      }
    }
  }

  @Test
  void theSurvivorsOfSplitPagesCanBeRelocated() {
    try (Heap heap = open("slab")) {
      long[] survivors =
          LongStream.of(48, 112, 256)
              .flatMap(size -> LongStream.of(survivorsOfABatch(heap, size)))
              .toArray();
      for (long block : survivors) {
        assertThat(heap.get(JAVA_LONG, heap.relocate(block), 0)).isEqualTo(block);
      }
      heap.verify();
    }
  }
}
