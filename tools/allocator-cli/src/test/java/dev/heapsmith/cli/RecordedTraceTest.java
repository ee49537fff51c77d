package dev.heapsmith.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Heaps;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import dev.heapsmith.testkit.Concurrently;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLongArray;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RecordedTraceTest {
  @TempDir Path folder;

  @Test
  void callsFromManyThreadsAreRecordedInAValidOrder() {
    Path file = folder.resolve("threads.rep");
    HeapStats stats;
    try (Heap heap =
        Heaps.create(HeapConfig.builder("threads").type("tlsf").option("record", file).build())) {
      AtomicLongArray slots = new AtomicLongArray(4);
      Concurrently.run(
          4,
          thread -> {
            for (int i = 0; i < 20_000; i++) {
              heap.free(slots.getAndSet(i % 4, heap.realloc(heap.malloc(32), 16)));
            }
          });
      stats = heap.stats();
    }
    Trace.Summary summary = TraceReader.read(file).summary();
    assertThat(summary.operations()).isEqualTo(2 * stats.allocations() + stats.frees());
    assertThat(summary.neverFreedBytes()).isEqualTo(stats.usedBytes());
  }

  @Test
  void theTraceOfAKilledProcessIsRead() throws Exception {
    Path file = folder.resolve("killed.rep");
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                "-Dheapsmith.app.record=" + file,
                Endless.class.getName())
            .inheritIO()
            .start();
    try {
      Concurrently.await("it has recorded", () -> file.toFile().length() > 100_000);
    } finally {
      process.destroyForcibly().waitFor();
    }
    assertThat(TraceReader.read(file).summary().peakLiveBytes()).isEqualTo(1234);
  }

  static final class Endless {
    public static void main(String[] args) {
      Heap heap = Heaps.open("app");
      while (true) {
        heap.free(heap.malloc(1234));
      }
    }
  }
}
