package dev.heapsmith.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class CacheMetricsTest {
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
