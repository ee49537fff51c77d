package dev.heapsmith.core.source;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.BitSet;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class FreeRangesTest {
  @Test
  void agreesWithABitSet() {
    FreeRanges ranges = new FreeRanges();
    BitSet free = new BitSet();
    ranges.give(1, 500);
    free.set(1, 500);
    RandomGenerator random = new SplittableRandom(1);
    for (int step = 0; step < 20_000; step++) {
      int start = random.nextInt(1, 490);
      int size = random.nextInt(1, 10);
      if (random.nextInt(3) == 0) {
        int lowest =
            IntStream.range(1, 125)
                .map(i -> 4 * i)
                .filter(at -> free.nextClearBit(at) >= at + size)
                .findFirst()
                .orElse(0);
        assertThat(ranges.take(size, 4)).isEqualTo(lowest);
        free.clear(lowest, lowest == 0 ? 0 : lowest + size);
      } else if (free.get(start, start + size).isEmpty()) {
        free.set(start, start + size);
        assertThat(ranges.mergedStart(start)).isEqualTo(free.previousClearBit(start) + 1);
        assertThat(ranges.mergedEnd(start + size)).isEqualTo(free.nextClearBit(start));
        ranges.give(start, start + size);
      } else {
        boolean whole = free.nextClearBit(start) >= start + size;
        assertThat(ranges.takeAt(start, start + size)).isEqualTo(whole);
        free.clear(start, whole ? start + size : start);
      }
    }
  }
}
