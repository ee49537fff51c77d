package dev.heapsmith.spring;

import com.google.common.hash.HashCode;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;

/** Keeps each of Spring's caches as a named view of one {@link OffHeapCache}, under one limit. */
public final class HeapsmithCacheManager implements CacheManager, AutoCloseable {
  private static final Codec<HashCode> KEYS = Codec.of(HashCode::asBytes, HashCode::fromBytes);

  private final CacheSettings settings;
  private final ValueCodec codec;
  private final CachedMethods methods;
  private final OffHeapCache store;
  private final Map<String, HeapsmithCache> caches = new ConcurrentHashMap<>();
  private final List<Consumer<HeapsmithCache>> observers = new ArrayList<>();

  HeapsmithCacheManager(CacheSettings settings, ValueCodec codec, CachedMethods methods) {
    this.settings = settings;
    this.codec = codec;
    this.methods = methods;
    store = OffHeapCache.builder(settings.heap()).build();
    settings.fixedNames().forEach(this::create);
  }

  /** Returns what holds the entries, for its statistics, its limit and backups. */
  public OffHeapCache offHeapCache() {
    return store;
  }

  @Override
  public @Nullable Cache getCache(String name) {
    Cache cache = caches.get(name);
    return cache == null && settings.fixedNames().isEmpty() ? create(name) : cache;
  }

  @CanIgnoreReturnValue
  private synchronized HeapsmithCache create(String name) {
    HeapsmithCache existing = caches.get(name);
    if (existing != null) {
      return existing;
    }
    TypedCache<HashCode, byte[]> view = store.typed(name, KEYS, Codec.BYTES);
    Duration lifetime = settings.lifetimeOf(name);
    HeapsmithCache cache =
        new HeapsmithCache(
            name,
            lifetime == null ? view : view.expireAfterWrite(lifetime),
            new StoredValues(name, String.valueOf(lifetime), codec, methods));
    caches.put(name, cache);
    observers.forEach(observer -> observer.accept(cache));
    return cache;
  }

  /** Shows each cache that exists, and each that is created later. */
  synchronized void observeCaches(Consumer<HeapsmithCache> observer) {
    observers.add(observer);
    caches.values().forEach(observer);
  }

  @Override
  public Collection<String> getCacheNames() {
    return List.copyOf(caches.keySet());
  }

  /** Gives the memory back, and closes the file. */
  @Override
  public void close() {
    store.close();
  }
}
