package dev.heapsmith.freelist;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

class BestFitTest {
  @Test
  void alwaysTakesTheSmallestHoleThatFits() {
    try (Heap heap =
        Heaps.create(
            HeapConfig.builder("best")
                .type("freelist")
                .chunkSize(2 << 20)
                .option("fit", "best")
                .build())) {
      RandomGenerator random = new SplittableRandom(1);
      List<Long> live = new ArrayList<>(List.of(heap.malloc(16)));
      for (int step = 0; step < 3000; step++) {
        NavigableMap<Long, Long> holes = new TreeMap<>();
        heap.walk((address, size, used) -> holes.put(address, used ? 0 : size));
        long size = 16L * random.nextInt(1, 100);
        live.add(heap.malloc(size));
        assertThat(holes.floorEntry(live.getLast()).getValue())
            .isEqualTo(
                holes.values().stream()
                    .filter(hole -> hole >= size)
                    .min(Long::compare)
                    .orElseThrow());
        if (live.size() > 300) {
          heap.free(live.remove(random.nextInt(live.size())));
        }
      }
    }
  }
}
