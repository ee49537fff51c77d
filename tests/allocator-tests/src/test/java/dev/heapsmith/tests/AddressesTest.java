package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** A process's addresses and mappings stay in proportion to its heaps. */
@EnabledOnOs(OS.LINUX)
class AddressesTest {
  private static final long GIB = 1024 * MIB;
  private static final List<String> OPTIONS =
      List.of(Programs.NATIVE_ACCESS, "-Xmx256m", "-XX:+UseSerialGC");

  @Test
  void virtualSizeAndMappingsFollowWhatIsReserved() {
    assertThat(Programs.run(Programs.java(OPTIONS, Grows.class))).isEmpty();
  }

  static final class Grows {
    public static void main(String[] args) throws IOException {
      long start = ProcessStatus.bytes("VmSize");
      long mappings = Files.readAllLines(Path.of("/proc/self/maps")).size();
      try (Heap heap = Heaps.create(Configs.of("slab", 0).build())) {
        heap.malloc(100);
        assertThat(ProcessStatus.bytes("VmSize") - start).isLessThan(GIB);
        for (int i = 0; i < 200; i++) {
          Configs.allocate(heap, 2048, KIB);
          heap.malloc(3 * MIB);
        }
        assertThat(ProcessStatus.bytes("VmSize") - start)
            .isLessThan(GIB + 2 * heap.stats().peakReservedBytes());
        assertThat(Files.readAllLines(Path.of("/proc/self/maps")).size() - mappings)
            .isLessThan(100);
      }
      for (int query = 0; query < 2000; query++) {
        try (Heap heap = Heaps.create(Configs.of("slab", 0).build())) {
          heap.set(JAVA_LONG, heap.malloc(64 * MIB), 0, 1L);
        }
      }
      assertThat(ProcessStatus.bytes("VmSize") - start).isLessThan(4 * GIB);
    }
  }

  @Test
  void underUlimitAClosedHeapsAddressesServeTheNext() {
    List<String> command =
        new ArrayList<>(List.of("bash", "-c", "ulimit -v 16777216 && exec \"$@\"", "bash"));
    command.addAll(Programs.java(OPTIONS, TakesTurns.class));
    assertThat(Programs.run(command)).isEmpty();
  }

  static final class TakesTurns {
    public static void main(String[] args) {
      for (int turn = 0; turn < 8; turn++) {
        takeAndClose(turn % 2 == 0 ? MIB : 16 * MIB);
      }
    }

    private static void takeAndClose(long size) {
      try (Heap heap = Heaps.create(Configs.of("slab", 0).build())) {
        Configs.allocate(heap, (int) (4 * GIB / size), size);
      }
    }
  }
}
