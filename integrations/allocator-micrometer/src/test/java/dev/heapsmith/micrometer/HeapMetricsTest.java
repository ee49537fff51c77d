package dev.heapsmith.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.handles.Handles;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class HeapMetricsTest {
  private final MeterRegistry registry = new SimpleMeterRegistry();

  private double value(String name) {
    return registry
        .get("heapsmith." + name)
        .tags("heap", "cache", "type", "tlsf")
        .meter()
        .measure()
        .iterator()
        .next()
        .getValue();
  }

  @Test
  void handlerCallsAndPurgedBytesAreCounted() {
    try (Heap heap =
        Heaps.create(
            HeapConfig.builder("cache")
                .type("tlsf")
                .maxSize(1 << 20)
                .option("on-failure", "return-null")
                .build())) {
      new HeapMetrics(heap).bindTo(registry);
      long hole = heap.malloc(1 << 19);
      heap.malloc(16);
      heap.malloc(1 << 19);
      heap.free(hole);
      heap.trim();
      assertThat(value("handler.calls")).isEqualTo(1);
      assertThat(value("purged")).isGreaterThan(500_000);
    }
  }

  @Test
  void movesAndPinsOfHandlesAreShown() {
    try (Handles handles = Handles.create(HeapConfig.builder("cache").type("tlsf").build())) {
      new HeapMetrics(handles.heap()).bindTo(registry);
      long[] all = LongStream.generate(() -> handles.malloc(1000)).limit(1000).toArray();
      IntStream.range(0, all.length / 2).forEach(i -> handles.free(all[2 * i + 1]));
      handles.pin(all[0]);
      handles.compact();
      assertThat(value("pins")).isEqualTo(1);
      assertThat(value("moved")).isGreaterThan(100_000);
      assertThat(value("compaction.time")).isBetween(1e-6, 60.0);
    }
  }

  @Test
  void metersFollowTheHeapAndShowNothingHeldOnceItCloses() {
    Heap heap = Heaps.create(HeapConfig.builder("cache").type("tlsf").maxSize(8192).build());
    new HeapMetrics(heap).bindTo(registry);
    heap.malloc(1024);
    heap.free(heap.malloc(2048));
    heap.tryMalloc(8000, 1);
    assertThat(
            Stream.of(
                    "used",
                    "used.peak",
                    "reserved",
                    "largest.free",
                    "max",
                    "blocks",
                    "allocations",
                    "frees",
                    "failures")
                .map(this::value))
        .containsExactly(1024.0, 3072.0, 8192.0, 7168.0, 8192.0, 1.0, 2.0, 1.0, 1.0);
    heap.close();
    assertThat(Stream.of("used", "reserved", "largest.free", "blocks").map(this::value))
        .containsOnly(0.0);
    assertThat(value("allocations")).isEqualTo(2);
  }

  @Test
  void aNameThatIsOpenedAsAnotherTypeLeavesNoMeterOfTheOldOne() {
    registry.config().commonTags("application", "shop");
    try (Heap other = Heaps.create(HeapConfig.builder("cache").type("slab").build())) {
      new HeapMetrics(other, Tags.of("shard", "2")).bindTo(registry);
      for (String type : List.of("slab", "tlsf")) {
        try (Heap heap = Heaps.create(HeapConfig.builder("cache").type(type).build())) {
          new HeapMetrics(heap).bindTo(registry);
        }
      }
      assertThat(registry.getMeters())
          .map(meter -> meter.getId().getTag("type") + " " + meter.getId().getTag("shard"))
          .containsOnly("slab 2", "tlsf null")
          .hasSize(32);
    }
  }

  @Test
  void aHeapThatIsOpenedAgainTakesOverTheMeters() {
    for (int blocks = 1; blocks <= 2; blocks++) {
      try (Heap heap = Heaps.create(HeapConfig.builder("cache").type("tlsf").build())) {
        new HeapMetrics(heap).bindTo(registry);
        IntStream.range(0, blocks).forEach(i -> heap.malloc(16));
        assertThat(List.of(value("blocks"), value("allocations"))).containsOnly((double) blocks);
      }
    }
  }
}
