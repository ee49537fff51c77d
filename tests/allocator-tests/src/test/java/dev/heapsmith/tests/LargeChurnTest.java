package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Large blocks that are turned over fast leave nothing behind. */
class LargeChurnTest {
  private static final long LIMIT = 512 * MIB;

  @AutoClose private final Heap heap = Heaps.create(Configs.of("slab", 0).maxSize(LIMIT).build());
  private final long[] blocks = new long[32];

  @BeforeEach
  void churn() {
    RandomGenerator random = new SplittableRandom(1);
    for (int step = 0; step < 50_000; step++) {
      int slot = random.nextInt(blocks.length);
      if (blocks[slot] != 0) {
        assertThat(heap.get(JAVA_LONG, blocks[slot], heap.sizeOf(blocks[slot]) - 8))
            .isEqualTo(slot);
        heap.free(blocks[slot]);
      }
      long size = (long) (32 * KIB * Math.pow(65, random.nextDouble()));
      blocks[slot] = heap.malloc(size);
      assertThat(heap.sizeOf(blocks[slot])).isBetween(size, size * 7 / 4);
      heap.set(JAVA_LONG, blocks[slot], heap.sizeOf(blocks[slot]) - 8, slot);
    }

    long slot = heap.malloc(64 * KIB + 16);
    assertThat(heap.sizeOf(slot))
        .as("its own class, or one of the two above")
        .isIn(80 * KIB, 96 * KIB, 112 * KIB);
    heap.free(slot);
    heap.verify();
  }

  @Test
  void theLimitCanStillBeFilled() {
    LongStream.of(blocks).forEach(heap::free);
    assertThat(Configs.fill(heap, MIB + 16).size() * MIB).isGreaterThan(LIMIT / 10 * 9);
  }

  @Test
  void theMemoryGoesBackByItself() {
    LongStream.of(blocks).forEach(heap::free);
    Concurrently.await("the memory has gone back", () -> heap.stats().reservedBytes() == 0);
  }
}
