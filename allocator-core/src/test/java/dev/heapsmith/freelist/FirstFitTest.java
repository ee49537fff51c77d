package dev.heapsmith.freelist;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FirstFitTest {
  @Test
  void theLargestFreeBlockIsKnownAtEveryStep() {
    RandomGenerator random = new SplittableRandom(1);
    long[] slots = new long[64];
    try (Heap heap =
        Heaps.create(HeapConfig.builder("h").type("freelist").maxSize(1 << 18).build())) {
      heap.malloc(16);
      for (int step = 0; step < 5000; step++) {
        int slot = random.nextInt(slots.length);
        heap.free(slots[slot]);
        slots[slot] = random.nextInt(8) == 0 ? 0 : heap.tryMalloc(2048L * random.nextInt(1, 5), 16);
        LongAccumulator largest = new LongAccumulator(Math::max, 0);
        heap.walk((_, size, used) -> largest.accumulate(used ? 0 : size));
        assertThat(heap.stats().largestFreeBlock()).isEqualTo(largest.get());
      }
    }
  }

  @Test
  void theLargestIsKnownWithinThreePercentBehindThousandsOfOthers() {
    try (Heap heap =
        Heaps.create(HeapConfig.builder("h").type("freelist").maxSize(1 << 18).build())) {
      long large = heap.malloc(10_000);
      List<Long> small =
          Stream.generate(() -> heap.tryMalloc(16, 16)).takeWhile(address -> address != 0).toList();
      heap.free(large);
      IntStream.range(1, 5000).forEach(i -> heap.free(small.get(2 * i)));
      long largest = heap.stats().largestFreeBlock();
      assertThat(largest).isBetween(9_700L, 10_000L);
      assertThat(heap.tryMalloc(largest, 16)).isNotZero();
    }
  }
}
