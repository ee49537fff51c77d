package dev.heapsmith.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import io.micrometer.core.instrument.Measurement;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class CacheMetricsTest {
  private static OffHeapCache boundWithEntries(MeterRegistry registry, String tenant, int entries) {
    OffHeapCache cache =
        OffHeapCache.builder(HeapConfig.builder("products").maxSize(1 << 20).build()).build();
    new CacheMetrics(cache, Tags.of("tenant", tenant)).bindTo(registry);
    for (byte key = 0; key < entries; key++) {
      cache.get(new byte[] {key});
      cache.put(new byte[] {key}, new byte[8]);
      cache.get(new byte[] {key});
    }
    return cache;
  }

  @Test
  void aCacheTakesOverTheMetersOfAnEarlierOneWithItsNameAndTags() {
    MeterRegistry registry = new SimpleMeterRegistry();
    registry.config().commonTags("region", "north");
    try (OffHeapCache neighbour = boundWithEntries(registry, "b", 3)) {
      boundWithEntries(registry, "a", 5).close();
      int meters = registry.getMeters().size();
      try (OffHeapCache successor = boundWithEntries(registry, "a", 100)) {
        assertThat(registry.getMeters()).hasSize(meters);
        for (String name : List.of("cache.size", "cache.puts", "cache.gets")) {
          assertThat(registry.get(name).tag("tenant", "a").meters())
              .flatMap(meter -> Lists.newArrayList(meter.measure()))
              .map(Measurement::getValue)
              .containsOnly((double) successor.size());
        }
        assertThat(registry.get("cache.size").tag("tenant", "b").gauge().value())
            .isEqualTo((double) neighbour.size());
      }
    }
  }

  @Test
  void metersFollowTheCache() {
    MeterRegistry registry = new SimpleMeterRegistry();
    try (OffHeapCache cache =
        OffHeapCache.builder(HeapConfig.builder("pages").maxSize(1 << 20).build()).build()) {
      new CacheMetrics(cache).bindTo(registry);
      for (byte key = 0; key < 100; key++) {
        cache.put(new byte[] {key}, new byte[20_000]);
      }
      cache.put(new byte[0], new byte[0], Duration.ZERO);
      cache.get(new byte[0]);
      cache.get(new byte[2]);
      cache.get(new byte[] {99});
      assertThat(
              registry
                  .get("cache.gets")
                  .tags("cache", "pages", "result", "hit")
                  .functionCounter()
                  .count())
          .isOne();
      assertThat(registry.get("cache.gets").tag("result", "miss").functionCounter().count())
          .isEqualTo(2);
      assertThat(registry.get("cache.puts").functionCounter().count()).isEqualTo(101);
      assertThat(registry.get("cache.expiries").functionCounter().count()).isOne();
      assertThat(
              registry.get("cache.evictions").functionCounter().count()
                  + registry.get("cache.size").gauge().value())
          .isEqualTo(100);
      assertThat(registry.get("heapsmith.max").gauge().value()).isEqualTo(1 << 20);
    }
  }
}
