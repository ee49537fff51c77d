package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.Sizes;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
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
  void report1ABurstLeavesNothingAndReport3HolesAreReusedAndPurged(String type) {
    List<String> options = new ArrayList<>(FIXED_JAVA_HEAP);
    options.add("--enable-native-access=ALL-UNNAMED");
    assertThat(Programs.run(Programs.java(options, Program.class, type))).isEmpty();
  }

  static final class Program {
    public static void main(String[] args) {
      burst(args[0]);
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
        heap.trim();
        assertThat(resident() - start).isLessThan(32 * MIB);
      }
    }

    private static long[] touched(Heap heap, int count, long size) {
      return LongStream.generate(() -> heap.allocate(size).address()).limit(count).toArray();
    }

    private static long resident() {
      try (Stream<String> status = Files.lines(Path.of("/proc/self/status"))) {
        return Sizes.parse(
            status
                .filter(line -> line.startsWith("RssAnon:"))
                .findFirst()
                .orElseThrow()
                .substring("RssAnon:".length()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
