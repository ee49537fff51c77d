package dev.heapsmith.spring;

import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.micrometer.HeapMetrics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.binder.cache.CacheMeterBinder;
import org.jspecify.annotations.Nullable;

/**
 * Shows each cache's calls under the tags that Spring Boot uses, and the memory that they share.
 */
final class CacheMeters implements MeterBinder {
  private final HeapsmithCacheManager manager;

  CacheMeters(HeapsmithCacheManager manager) {
    this.manager = manager;
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    // Spring Boot itself would bind only the caches that exist at the start.
    manager.observeCaches(cache -> new Calls(cache).bindTo(registry));
    OffHeapCache store = manager.offHeapCache();
    new HeapMetrics(store.heap()).bindTo(registry);
    Gauge.builder("heapsmith.cache.entries", store, it -> (double) it.size())
        .description("Entries in all of Spring's caches")
        .register(registry);
    FunctionCounter.builder(
            "heapsmith.cache.evictions", store, it -> (double) it.stats().evictions())
        .description("Entries that went to make room")
        .register(registry);
  }

  /** A view counts neither its entries nor its evictions, and null leaves those meters out. */
  private static final class Calls extends CacheMeterBinder<HeapsmithCache> {
    private final HeapsmithCache cache;

    Calls(HeapsmithCache cache) {
      super(
          cache,
          cache.getName(),
          Tags.of(
              "name", cache.getName(), "cache.manager", HeapsmithCacheAutoConfiguration.MANAGER));
      this.cache = cache;
    }

    @Override
    protected @Nullable Long size() {
      return null;
    }

    @Override
    protected @Nullable Long evictionCount() {
      return null;
    }

    @Override
    protected long hitCount() {
      return cache.hits.sum();
    }

    @Override
    protected Long missCount() {
      return cache.misses.sum();
    }

    @Override
    protected long putCount() {
      return cache.puts.sum();
    }

    @Override
    protected void bindImplementationSpecificMetrics(MeterRegistry registry) {}
  }
}
