package dev.heapsmith.spring;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.spi.Option;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/**
 * What the application's properties say of its caches.
 *
 * @param fixedNames the only caches that may exist, or none if any may
 * @param lifetimes those of single caches, by their names in {@link #relaxed} spelling
 */
record CacheSettings(HeapConfig heap, List<String> fixedNames, Map<String, Duration> lifetimes) {
  private static final String HEAP = "spring";
  private static final String LIFETIMES = "spring.cache.heapsmith.lifetimes";
  private static final Option<Duration> LIFETIME =
      Option.duration("a lifetime", "never", "of one cache");

  static CacheSettings from(Environment environment) {
    Binder binder = Binder.get(environment);
    CacheSettings settings =
        new CacheSettings(
            heapFrom(binder),
            binder
                .bind("spring.cache.cache-names", Bindable.listOf(String.class))
                .orElseGet(List::of),
            lifetimesFrom(binder));
    if (settings.heap.maxSize() == Long.MAX_VALUE) {
      throw new HeapConfigException(
          "the caches need a limit, such as heapsmith.spring.max-size=256m");
    }
    String spec = environment.getProperty("spring.cache.caffeine.spec", "");
    if (spec.contains("expire") && !settings.mentionsLifetime()) {
      throw new HeapConfigException(
          "spring.cache.caffeine.spec sets a lifetime that would be lost: set heapsmith.spring.expire-after-write, or remove it");
    }
    return settings;
  }

  private static HeapConfig heapFrom(Binder binder) {
    Map<String, String> properties = new HashMap<>();
    for (String prefix : List.of("heapsmith.default", "heapsmith." + HEAP)) {
      // Spring reads the underscore in HEAPSMITH_SPRING_MAX_SIZE as a dot.
      textsUnder(prefix, binder)
          .forEach((key, value) -> properties.put(prefix + "." + key.replace('.', '-'), value));
    }
    return HeapConfig.load(HEAP, properties);
  }

  private static Map<String, Duration> lifetimesFrom(Binder binder) {
    Map<String, Duration> lifetimes = new HashMap<>();
    textsUnder(LIFETIMES, binder)
        .forEach(
            (cache, text) -> lifetimes.putIfAbsent(relaxed(cache), parseLifetime(cache, text)));
    return lifetimes;
  }

  private static Map<String, String> textsUnder(String prefix, Binder binder) {
    return binder.bind(prefix, Bindable.mapOf(String.class, String.class)).orElseGet(Map::of);
  }

  private static Duration parseLifetime(String cache, String text) {
    return LIFETIME.parse(text, LIFETIMES + "." + cache);
  }

  private boolean mentionsLifetime() {
    return !lifetimes.isEmpty()
        || heap.option("expire-after-write").isPresent()
        || heap.option("expire-after-access").isPresent();
  }

  @Nullable Duration lifetimeOf(String cache) {
    return lifetimes.get(relaxed(cache));
  }

  /** An environment variable has neither the case nor the punctuation of a cache's name. */
  private static String relaxed(String name) {
    return name.toLowerCase(Locale.ROOT).replaceAll("[^\\p{L}\\p{N}]", "");
  }
}
