package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Memory really leaves the process, as the kernel tells it to a JVM that does nothing else. */
@EnabledOnOs(OS.LINUX)
class ResidentMemoryTest {
  private static final List<String> FIXED_JAVA_HEAP =
      List.of(
          "-Xms96m",
          "-Xmx96m",
          "-XX:+AlwaysPreTouch",
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1");

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void withNoOptionABurstLeavesNothingAndHolesAreReusedAndPurged(String type) {
    assertThat(
            Programs.withoutJvmWarning(
                Programs.run(Programs.java(FIXED_JAVA_HEAP, Program.class, type))))
        .isEmpty();
  }

  @Test
  void untouchedBlocksAreNotResidentAndOnlyDenseChunksGetHugePages() {
    assertThat(
            Programs.withoutJvmWarning(
                Programs.run(Programs.java(FIXED_JAVA_HEAP, Untouched.class))))
        .isEmpty();
  }

  static final class Untouched {
    public static void main(String[] args) throws IOException {
      long start = Program.resident();
      try (Heap heap = Heaps.create(Configs.of("slab", 0).build())) {
        heap.reallocate(heap.allocate(256 * MIB), 512 * MIB);
        long sparse =
            LongStream.range(0, 200).map(_ -> heap.allocate(MIB).address()).max().orElseThrow();
        assertThat(Program.resident() - start).isLessThan(16 * MIB);
        assertThat(heap.stats().residentBytes()).isLessThan(MIB);
        long[] dense = Configs.allocate(heap, 200_000, 100);
        long last = dense[dense.length - 1];
        assertThat(List.of(advice(sparse), advice(last))).containsExactly("nh", "hg");
        Arrays.stream(dense, 0, dense.length - 1).forEach(heap::free);
        heap.trim();
        assertThat(advice(last)).isEqualTo("nh");
      }
      try (Heap small = Heaps.create(Configs.of("slab chunk-size=2m", 0).build());
          Heap kept = Heaps.create(Configs.of("slab min-size=256m huge-pages=never", 0).build())) {
        assertThat(List.of(advice(small.malloc(1)), advice(kept.malloc(1)))).containsOnly("nh");
        kept.trim();
        assertThat(Program.resident() - start).isGreaterThan(256 * MIB);
      }
    }

    /** Returns the kernel's flag for the mapping round an address: huge pages, or none. */
    private static String advice(long address) throws IOException {
      return Pattern.compile("(?ms)^(\\p{XDigit}+)-(\\p{XDigit}+) .*?^VmFlags:[^\n]*?(hg|nh|$)")
          .matcher(Files.readString(Path.of("/proc/self/smaps")))
          .results()
          .filter(
              mapping ->
                  Long.parseUnsignedLong(mapping.group(1), 16) <= address
                      && address < Long.parseUnsignedLong(mapping.group(2), 16))
          .findFirst()
          .orElseThrow()
          .group(3);
    }
  }

  static final class Program {
    public static void main(String[] args) {
      burst(args[0]);
      oneBlockOutlivesABurst(args[0]);
      survivors(args[0]);
    }

    private static void burst(String type) {
      try (Heap heap = Heaps.create(Configs.of(type, 64 * KIB).build())) {
        long start = resident();
        CyclicBarrier full =
            new CyclicBarrier(8, () -> assertThat(resident() - start).isGreaterThan(1000 * MIB));
        Concurrently.run(
            8,
            thread -> {
              long[] blocks = touched(heap, 2048, 64 * KIB);
              assertThatCode(full::await).doesNotThrowAnyException();
              LongStream.of(blocks).forEach(heap::free);
              Concurrently.await("the burst is gone", () -> resident() - start < 48 * MIB);
            });
      }
    }

    private static void oneBlockOutlivesABurst(String type) {
      try (Heap heap = Heaps.create(Configs.of(type, 64 * KIB).build())) {
        long start = resident();
        long[] blocks = touched(heap, 16_384, 64 * KIB);
        touched(heap, 1, 64 * KIB);
        LongStream.of(blocks).forEach(heap::free);
        Concurrently.await("the burst is gone", () -> resident() - start < 32 * MIB);
      }
    }

    private static void survivors(String type) {
      try (Heap heap =
          Heaps.create(Configs.of(type, 4 * KIB).purgeDelay(HeapConfig.NEVER).build())) {
        long start = resident();
        long[] blocks = touched(heap, 100_000, 4 * KIB);
        long reserved = heap.stats().reservedBytes();
        IntStream.range(0, blocks.length)
            .filter(i -> i % 100 != 0)
            .forEach(i -> heap.free(blocks[i]));
        LongStream.of(touched(heap, 99_000, 4 * KIB)).forEach(heap::free);
        assertThat(heap.stats().peakReservedBytes()).isEqualTo(reserved);
        assertThat(resident() - start).isGreaterThan(380 * MIB);
        assertThat(heap.stats().residentBytes())
            .isCloseTo(resident() - start, Percentage.withPercentage(10));
        heap.trim();
        assertThat(resident() - start).isLessThan(32 * MIB);
      }
    }

    private static long[] touched(Heap heap, int count, long size) {
      return LongStream.generate(() -> heap.allocate(size).fill((byte) 1).address())
          .limit(count)
          .toArray();
    }

    private static long resident() {
      return ProcessStatus.bytes("RssAnon");
    }
  }
}
