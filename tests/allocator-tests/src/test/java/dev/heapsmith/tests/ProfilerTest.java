package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.Heaps;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.function.ToLongFunction;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import javax.management.Attribute;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordingFile;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProfilerTest {
  private static void leak(Heap heap) {
    heap.malloc(48);
  }

  private static void passThrough(Heap heap, long size) {
    heap.free(heap.malloc(size));
  }

  private static long bytesAt(Heap heap, String method, ToLongFunction<HeapProfile.Site> figure) {
    return heap.profile().sites().stream()
        .filter(site -> site.stack().getFirst().getMethodName().equals(method))
        .mapToLong(figure)
        .sum();
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aLeakOfSmallBlocksIsFoundAmongLargeShortLivedOnes(String type) {
    try (Heap heap = Heaps.create(Configs.of(type, 0).build())) {
      IntStream.range(0, 1000).forEach(_ -> leak(heap));
      assertThat(heap.profile().sites()).isEmpty();
      heap.reconfigure(c -> c.option("profile", true).option("profile-interval", "8k"));
      RandomGenerator random = new SplittableRandom(1);
      long passed = 0;
      for (int i = 0; i < 500_000; i++) {
        leak(heap);
        long size = i % 100 == 0 ? 1024L << random.nextInt(8) : 0;
        passed += size;
        if (size > 0) {
          passThrough(heap, size);
        }
      }
      assertThat(bytesAt(heap, "leak", HeapProfile.Site::liveBytes))
          .isCloseTo(48 * 500_000, Percentage.withPercentage(10));
      assertThat(bytesAt(heap, "passThrough", HeapProfile.Site::totalBytes))
          .isCloseTo(passed, Percentage.withPercentage(10));
      assertThat(bytesAt(heap, "passThrough", HeapProfile.Site::liveBytes)).isZero();
      assertThat(heap.stats().allocations()).isEqualTo(506_000);
      assertThat(heap.profile().collapsed())
          .hasLineCount(1)
          .containsPattern(";dev.heapsmith.tests.ProfilerTest.leak:\\d+ \\d+\n");
      heap.verify();
    }
  }

  @Test
  void jmxSwitchesItOnAndTheRecorderAndAFailureNameTheHolder(@TempDir Path folder)
      throws Exception {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    ObjectName bean = new ObjectName("dev.heapsmith:type=Heap,name=tested");
    try (Recording recording = new Recording();
        Heap heap =
            Heaps.create(
                Configs.of("slab jmx=true profile-interval=16k", 0).maxSize(MIB).build())) {
      server.setAttribute(bean, new Attribute("Profiling", true));
      recording.start();
      assertThatThrownBy(() -> IntStream.range(0, 100_000).forEach(_ -> leak(heap)))
          .isInstanceOf(HeapExhaustedException.class)
          .hasMessageContaining("ProfilerTest.leak(");
      assertThat(server.invoke(bean, "profileReport", null, null))
          .asString()
          .contains("ProfilerTest.leak(");
      recording.dump(folder.resolve("heap.jfr"));
    }
    assertThat(RecordingFile.readAllEvents(folder.resolve("heap.jfr")))
        .filteredOn(
            event -> event.getEventType().getName().equals("dev.heapsmith.AllocationSample"))
        .isNotEmpty()
        .allSatisfy(event -> assertThat(event.getString("site")).contains("ProfilerTest.leak("));
  }

  private static void recurse(Heap heap, int depth, long path) {
    long block = heap.malloc(4096);
    if (depth > 0 && (path & 1) == 0) {
      recurse(heap, depth - 1, path >> 1);
    } else if (depth > 0) {
      recurse(heap, depth - 1, path >>> 1);
    }
    heap.free(block);
  }

  @Test
  void stacksThatHoldNothingAreBoundedAndGoWhenItIsOff() {
    try (Heap heap = Heaps.create(Configs.of("slab profile=true profile-interval=1k", 0).build())) {
      LongStream.range(0, 8192).forEach(path -> recurse(heap, 13, path));
      assertThat(heap.profile().sites()).hasSizeBetween(1024, 2100);
      assertThat(heap.profile().sites().stream().mapToLong(HeapProfile.Site::totalBytes).sum())
          .isCloseTo(8192 * 14 * 4096, Percentage.withPercentage(10));
      heap.reconfigure(c -> c.option("profile", false));
      assertThat(heap.profile().sites()).isEmpty();
    }
  }
}
