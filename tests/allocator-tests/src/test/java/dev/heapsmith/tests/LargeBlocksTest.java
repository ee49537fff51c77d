package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.testkit.Concurrently;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Blocks from 64 KiB up, on default settings. */
@ParameterizedClass
@MethodSource(Configs.GENERAL)
class LargeBlocksTest {
  @AutoClose private final Heap heap;

  LargeBlocksTest(String type) {
    heap = Heaps.create(Configs.of(type, 0).maxSize(256 * MIB).build());
  }

  @Test
  void aSmallBlockDoesNotPinALargeChunk() {
    heap.free(heap.malloc(150 * MIB));
    heap.malloc(100);
    assertThat(heap.tryMalloc(160 * MIB, 1)).isNotZero();
  }

  @Test
  void anySizeFillsTheLimitWhateverCameBefore() {
    for (long size :
        LongStream.concat(
                LongStream.of(64 * KIB, MIB + 64, 2 * MIB + 16, 8 * MIB),
                new SplittableRandom(1)
                    .doubles(40)
                    .mapToLong(x -> (long) (64 * KIB * Math.pow(128, x))))
            .toArray()) {
      List<Long> blocks = Configs.fill(heap, size);
      assertThat(blocks.size() * size).as("blocks of %s", size).isGreaterThan(256 * MIB / 10 * 9);
      blocks.forEach(heap::free);
    }
  }

  @Test
  void aBlockGrowsToNearlyAllOfTheLimit() {
    long block = heap.malloc(1000);
    heap.set(JAVA_LONG, block, 0, 42);
    for (long size = 1000; size < 230 * MIB; ) {
      heap.set(JAVA_BYTE, block, size - 1, (byte) 7);
      block = heap.realloc(block, size + size / 10);
      assertThat(heap.get(JAVA_BYTE, block, size - 1)).isEqualTo((byte) 7);
      size += size / 10;
    }
    assertThat(heap.get(JAVA_LONG, block, 0)).isEqualTo(42);
    heap.realloc(block, 5 * MIB);
    heap.trim();
    assertThat(heap.stats().reservedBytes()).isEqualTo(5 * MIB);
  }

  @Test
  void aBurstGoesBackUnderLightSteadyTraffic() {
    heap.reconfigure(c -> c.purgeDelay(Duration.ofMillis(100)));
    heap.free(heap.malloc(100 * MIB));
    LongStream.of(Configs.allocate(heap, 100, MIB)).forEach(heap::free);
    LongStream.of(Configs.allocate(heap, 100_000, 500)).forEach(heap::free);
    Concurrently.await(
        "the burst has gone",
        () -> {
          heap.free(heap.malloc(500));
          heap.free(heap.malloc(50_000));
          return heap.stats().reservedBytes() <= 8 * MIB;
        });
  }

  @Test
  void aBlockIsZeroedWhateverTheSourceHandsOutAndWhateverLayThere() {
    heap.free(heap.allocate(40 * MIB).fill((byte) 1));
    MemorySegment zeros = MemorySegment.ofArray(new byte[(int) (39 * MIB + 1)]);
    assertThat(heap.allocate(zeros.byteSize()).mismatch(zeros)).isEqualTo(-1);
    heap.reconfigure(
        c -> c.source(MemorySources.of(Arena.ofAuto().allocate(40 * MIB, 16).fill((byte) 1))));
    assertThat(heap.allocate(zeros.byteSize()).mismatch(zeros)).isEqualTo(-1);
  }

  @Test
  void aBufferThatIsShrunkToFitDoesNotPinItsChunk() {
    IntStream.range(0, 1000).forEach(_ -> heap.realloc(heap.malloc(MIB), 40_000));
    assertThat(heap.stats().reservedBytes()).isLessThan(1000 * 40_000 * 5 / 4);
  }

  @Test
  void chunksGoBackAsTheyEmptyOnceTheLimitIsLowered() {
    long[] blocks = Configs.allocate(heap, 100_000, 200);
    heap.reconfigure(c -> c.maxSize(4 * MIB).purgeDelay(HeapConfig.NEVER));
    LongStream.of(blocks).forEach(heap::free);
    assertThat(heap.stats().reservedBytes()).isLessThanOrEqualTo(4 * MIB);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theGapsBetweenAlignedBlocksAreNotResident() {
    IntStream.range(0, 10_000)
        .forEach(_ -> heap.set(JAVA_BYTE, heap.malloc(4096, 16_384), 0, (byte) 1));
    assertThat(heap.stats().residentBytes()).isLessThan(10_000 * 4096 * 5 / 4);
  }
}
