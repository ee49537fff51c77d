package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.time.Duration;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A view of an {@link OffHeapCache} through two codecs. Each call is that of the cache. */
public final class TypedCache<K, V> {
  private final OffHeapCache cache;
  private final Codec<K> keys;
  private final Codec<V> values;

  TypedCache(OffHeapCache cache, Codec<K> keys, Codec<V> values) {
    this.cache = cache;
    this.keys = requireNonNull(keys, "keys");
    this.values = requireNonNull(values, "values");
  }

  /** See {@link OffHeapCache#put(byte[], byte[])}. */
  public void put(K key, V value) {
    cache.put(keys.encode(key), values.encode(value));
  }

  /** See {@link OffHeapCache#put(byte[], byte[], Duration)}. */
  public void put(K key, V value, Duration lifetime) {
    cache.put(keys.encode(key), values.encode(value), lifetime);
  }

  /** See {@link OffHeapCache#get(byte[])}. */
  public @Nullable V get(K key) {
    return decoded(cache.get(keys.encode(key)));
  }

  /** See {@link OffHeapCache#get(byte[], Function)}. */
  public @Nullable V get(K key, Function<? super K, ? extends @Nullable V> loader) {
    return decoded(
        cache.get(
            keys.encode(key),
            _ -> {
              V value = loader.apply(key);
              return value == null ? null : values.encode(value);
            }));
  }

  private @Nullable V decoded(byte @Nullable [] bytes) {
    return bytes == null ? null : values.decode(bytes);
  }

  /** See {@link OffHeapCache#remove(byte[])}. */
  @CanIgnoreReturnValue
  public boolean remove(K key) {
    return cache.remove(keys.encode(key));
  }

  /** See {@link OffHeapCache#forEach}. */
  public void forEach(BiConsumer<? super K, ? super V> action) {
    cache.forEach((key, value) -> action.accept(keys.decode(key), values.decode(value)));
  }
}
