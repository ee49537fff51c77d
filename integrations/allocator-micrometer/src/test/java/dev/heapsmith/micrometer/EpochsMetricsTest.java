package dev.heapsmith.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.Epochs;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class EpochsMetricsTest {
  @Test
  void theLatestEpochsShowRetiredBytesAndTheOldestRead() throws InterruptedException {
    MeterRegistry registry = new SimpleMeterRegistry();
    try (Heap heap = Heaps.create(HeapConfig.builder("index").build());
        Epochs earlier = Epochs.of(heap);
        Epochs epochs = Epochs.of(heap)) {
      new EpochsMetrics(earlier).bindTo(registry);
      new EpochsMetrics(epochs).bindTo(registry);
      TimeGauge age = registry.get("heapsmith.read.oldest").tag("heap", "index").timeGauge();
      try (var _ = epochs.read()) {
        epochs.retire(heap.malloc(64));
        Thread.sleep(20);
        assertThat(registry.get("heapsmith.retired").gauge().value()).isEqualTo(64);
        assertThat(age.value(TimeUnit.MILLISECONDS)).isGreaterThanOrEqualTo(20);
      }
      assertThat(age.value()).isZero();
    }
  }
}
