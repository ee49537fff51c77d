package dev.heapsmith.slab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.block.IdleRule;
import dev.heapsmith.testkit.Garbage;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class SlabHeapTest {
  @AutoClose
  private final Heap heap =
      Heaps.create(HeapConfig.builder("slab").purgeDelay(HeapConfig.NEVER).build());

  @Test
  void isTheDefault() {
    assertThat(heap.config().type()).isEqualTo("slab");
  }

  @Test
  void atMostAFifthOfABlockIsRounding() {
    for (long size = 129; size < 100_000; size += 1 + size / 500) {
      long address = heap.malloc(size);
      assertThat(size)
          .isGreaterThanOrEqualTo(Math.ceilDiv(heap.segment(address).byteSize() * 4, 5));
      heap.free(address);
    }
  }

  @Test
  void blocksHaveNoHeader() {
    assertThat(heap.malloc(48) + 48).isEqualTo(heap.malloc(48));
  }

  @Test
  void churnMakesNoGarbage() {
    long[] blocks = new long[1000];
    int[] sizes = new SplittableRandom(1).ints(20L * blocks.length, 1, 2000).toArray();
    assertThat(
            Garbage.bytesOf(
                () -> {
                  for (int i = 0; i < sizes.length; i++) {
                    heap.free(blocks[i % blocks.length]);
                    blocks[i % blocks.length] = heap.malloc(sizes[i]);
                  }
                }))
        .isZero();
  }

  @Test
  void swingingBetweenSizesHoldsLittleMoreThanIsLive() {
    long[] blocks = new long[200];
    for (int round = 0; round < 25; round++) {
      for (int size = 5000; size < 50_000; size *= 2) {
        for (int i = 0; i < blocks.length; i++) {
          heap.free(blocks[i]);
          blocks[i] = heap.malloc(size);
        }
      }
    }
    assertThat(heap.stats().peakReservedBytes())
        .isLessThan(blocks.length * 40_000L + IdleRule.FLOOR);
  }

  @Test
  void memoryOfOneSizeServesAnotherWithoutGrowing() {
    LongStream.of(LongStream.range(0, 400_000).map(i -> heap.malloc(64)).toArray())
        .forEach(heap::free);
    long reserved = heap.stats().reservedBytes();
    LongStream.range(0, 20_000).forEach(i -> heap.malloc(1024));
    assertThat(heap.stats().peakReservedBytes()).isEqualTo(reserved);
  }

  @Test
  void aSizeGetsPagesOnceItIsBusy() {
    IntStream.range(0, 1000).forEach(_ -> heap.free(heap.malloc(3000)));
    assertThat(heap.sizeClasses()).isEmpty();
    IntStream.range(0, 100).forEach(_ -> heap.free(heap.malloc(3000)));
    assertThat(heap.sizeClasses()).map(SizeClassUsage::slotSize).containsExactly(3072L);
  }

  @Test
  void aBusyLargeSizeIsCachedIfAStackOfItFitsTheIdleMemory() {
    assertThat(LongStream.of(32_769, 524_288, 1_000_000, 100_000).map(this::sizeOnceBusy))
        .containsExactly(40_960L, 524_288L, 1_000_000L, 114_688L);
    assertThat(sizeOnceBusy(90_000)).as("a free slot that is somewhat larger").isEqualTo(114_688);
  }

  private long sizeOnceBusy(long size) {
    IntStream.range(0, 1100).forEach(_ -> heap.free(heap.malloc(size)));
    long block = heap.malloc(size);
    long usable = heap.sizeOf(block);
    heap.free(block);
    return usable;
  }
}
