package dev.heapsmith.micrometer;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.cache.CacheStats;
import dev.heapsmith.cache.OffHeapCache;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.binder.cache.CacheMeterBinder;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.util.function.ToLongFunction;

/**
 * Shows a cache by Micrometer's usual {@code cache.*} meters and {@code cache.expiries}, tagged
 * with its heap's name; and its heap as {@link HeapMetrics} does. They replace the meters of an
 * earlier cache with the same tags. It needs {@code allocator-cache}.
 */
public final class CacheMetrics implements MeterBinder {
  private final Meters meters;

  /** Creates a binder. */
  public CacheMetrics(OffHeapCache cache) {
    this(cache, Tags.empty());
  }

  /** Creates a binder with more tags, which tell caches of one name apart. */
  public CacheMetrics(OffHeapCache cache, Tags tags) {
    meters = new Meters(cache, tags);
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    // A registry keeps the first meter of each id. A scratch one tells which ids these have.
    MeterRegistry scratch = new CompositeMeterRegistry();
    meters.bindTo(scratch);
    scratch.forEachMeter(meter -> registry.removeByPreFilterId(meter.getId()));
    meters.bindTo(registry);
  }

  private static final class Meters extends CacheMeterBinder<OffHeapCache> {
    private final Tags tags;

    Meters(OffHeapCache cache, Tags tags) {
      super(cache, cache.heap().config().name(), tags);
      this.tags = tags;
    }

    private long read(ToLongFunction<CacheStats> counter) {
      OffHeapCache cache = getCache();
      return cache == null ? 0 : counter.applyAsLong(cache.stats());
    }

    @Override
    protected Long size() {
      OffHeapCache cache = getCache();
      return cache == null ? 0 : cache.size();
    }

    @Override
    protected long hitCount() {
      return read(CacheStats::hits);
    }

    @Override
    protected Long missCount() {
      return read(CacheStats::misses);
    }

    @Override
    protected Long evictionCount() {
      return read(CacheStats::evictions);
    }

    @Override
    protected long putCount() {
      return read(CacheStats::puts);
    }

    @Override
    protected void bindImplementationSpecificMetrics(MeterRegistry registry) {
      OffHeapCache cache = requireNonNull(getCache(), "the cache has been collected");
      FunctionCounter.builder("cache.expiries", cache, it -> (double) it.stats().expiries())
          .description("Entries that went at the end of their lifetimes")
          .tags(getTagsWithCacheName())
          .register(registry);
      FunctionCounter.builder(
              "cache.eviction.weight", cache, it -> (double) it.stats().evictedBytes())
          .description("The bytes that evictions have freed")
          .tags(getTagsWithCacheName())
          .register(registry);
      new HeapMetrics(cache.heap(), tags).bindTo(registry);
    }
  }
}
