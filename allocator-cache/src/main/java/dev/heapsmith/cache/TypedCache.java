package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterators;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.HeapExhaustedException;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A view of an {@link OffHeapCache} through two codecs. Each call is that of the cache, on this
 * view's keys.
 */
public final class TypedCache<K, V> {
  /** An entry's value and deadline, as they were at one moment. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Snapshot(byte[] value, long deadline) {}

  private final Contents contents;
  private final Puts puts;
  private final KeySpace space;
  private final Codec<K> keys;
  private final Codec<V> values;
  private final @Nullable Duration lifetime;

  TypedCache(
      Contents contents,
      Puts puts,
      KeySpace space,
      Codec<K> keys,
      Codec<V> values,
      @Nullable Duration lifetime) {
    this.contents = contents;
    this.puts = puts;
    this.space = space;
    this.keys = requireNonNull(keys, "keys");
    this.values = requireNonNull(values, "values");
    this.lifetime = lifetime;
  }

  /** Returns a view of the same entries that gives those which it writes another lifetime. */
  public TypedCache<K, V> expireAfterWrite(Duration lifetime) {
    return new TypedCache<>(contents, puts, space, keys, values, OffHeapCache.checked(lifetime));
  }

  private byte[] stored(K key) {
    return space.toStored(keys.encode(key));
  }

  private @Nullable V decoded(byte @Nullable [] bytes) {
    return bytes == null ? null : values.decode(bytes);
  }

  /** See {@link OffHeapCache#put(byte[], byte[])}. */
  public void put(K key, V value) {
    puts.put(
        stored(key),
        MemorySegment.ofArray(values.encode(value)),
        contents.lifetimes.deadlineAfter(lifetime),
        null);
  }

  /** See {@link OffHeapCache#put(byte[], byte[], Duration)}. */
  public void put(K key, V value, Duration lifetime) {
    expireAfterWrite(lifetime).put(key, value);
  }

  /** See {@link OffHeapCache#get(byte[])}. */
  public @Nullable V get(K key) {
    return decoded(contents.lookups.counted(contents.lookups.get(stored(key), true)));
  }

  /** See {@link OffHeapCache#getAll}. */
  public List<@Nullable V> getAll(List<K> keys) {
    return contents.lookups.getAll(keys.stream().map(this::stored).toList()).stream()
        .<@Nullable V>map(this::decoded)
        .toList();
  }

  /**
   * See {@link OffHeapCache#get(byte[], Function)}. An entry that the codec throws at, as after a
   * change of its class, counts as absent and is loaded again.
   */
  public @Nullable V get(K key, Function<? super K, ? extends @Nullable V> loader) {
    requireNonNull(loader, "loader");
    byte[] name = stored(key);
    V found = contents.lookups.counted(decodedIfPossible(contents.lookups.get(name, true)));
    return found != null
        ? found
        : decoded(
            contents.loads.run(name, true, load -> load(name, () -> loader.apply(key), load)));
  }

  private @Nullable V decodedIfPossible(byte @Nullable [] bytes) {
    try {
      return decoded(bytes);
    } catch (RuntimeException outdated) {
      return null;
    }
  }

  private byte @Nullable [] load(byte[] name, Supplier<@Nullable V> loader, Loads.Load load) {
    // Another load may have ended since the miss.
    byte[] found = contents.lookups.peek(name, Entry::copyOfValue).orElse(null);
    if (found != null && decodedIfPossible(found.clone()) != null) {
      return found;
    }
    V value = contents.loads.<@Nullable V>counted(loader);
    byte[] bytes = value == null ? null : values.encode(value);
    try {
      if (bytes != null) {
        puts.put(
            name, MemorySegment.ofArray(bytes), contents.lifetimes.deadlineAfter(lifetime), load);
      }
    } catch (HeapExhaustedException ignored) {
      // The caller has asked for the value, and gets it even if it cannot be kept.
    }
    return bytes;
  }

  /** See {@link OffHeapCache#compute}. */
  @CanIgnoreReturnValue
  public @Nullable V compute(K key, UnaryOperator<@Nullable V> change) {
    return compute(key, change, false);
  }

  /** Like {@link #compute(Object, UnaryOperator)}, but it may start the entry's lifetime again. */
  @CanIgnoreReturnValue
  @Nullable V compute(K key, UnaryOperator<@Nullable V> change, boolean renewsLifetime) {
    byte[] name = stored(key);
    AtomicReference<@Nullable V> result = new AtomicReference<>();
    contents.loads.run(
        name,
        false,
        load -> {
          Snapshot before =
              contents
                  .lookups
                  .peek(
                      name,
                      entry ->
                          new Snapshot(
                              entry.copyOfValue(), contents.lifetimes.writtenDeadline(entry)))
                  .orElse(null);
          // The function gets bytes of its own, as it may change them in place.
          V value = change.apply(before == null ? null : values.decode(before.value.clone()));
          byte[] bytes = value == null ? null : values.encode(value);
          if (bytes == null) {
            contents.remove(name, load);
          } else if (before == null || renewsLifetime) {
            puts.put(
                name,
                MemorySegment.ofArray(bytes),
                contents.lifetimes.deadlineAfter(lifetime),
                load);
          } else if (!Arrays.equals(bytes, before.value) || contents.lifetimes.trailerBytes() > 0) {
            puts.put(name, MemorySegment.ofArray(bytes), before.deadline, load);
          }
          result.set(value);
          return null;
        });
    return result.get();
  }

  /** See {@link OffHeapCache#containsKey}. */
  public boolean containsKey(K key) {
    return contents.lookups.peek(stored(key), Entry::deadline).isPresent();
  }

  /** See {@link OffHeapCache#lifetimeLeft}. */
  public Optional<Duration> lifetimeLeft(K key) {
    return contents
        .lookups
        .peek(stored(key), Entry::deadline)
        .filter(deadline -> deadline != Entry.NEVER)
        .map(deadline -> Duration.ofMillis(Math.max(0, deadline - contents.lifetimes.now())));
  }

  /** See {@link OffHeapCache#remove(byte[])}. */
  @CanIgnoreReturnValue
  public boolean remove(K key) {
    return contents.remove(stored(key), null);
  }

  /** Removes this view's entries, and no other's. It looks at every key in the cache. */
  public void clear() {
    contents.removeAll(space::has);
  }

  /** See {@link OffHeapCache#forEach}. */
  public void forEach(BiConsumer<? super K, ? super V> action) {
    entries().forEachRemaining(entry -> action.accept(entry.getKey(), entry.getValue()));
  }

  /** See {@link OffHeapCache#forEachKey}. */
  public void forEachKey(Consumer<? super K> action) {
    keys().forEachRemaining(action);
  }

  Iterator<K> keys() {
    return Iterators.transform(
        contents.lookups.keys(space::has), name -> keys.decode(space.withoutName(name)));
  }

  Iterator<Map.Entry<K, V>> entries() {
    return Iterators.concat(
        Iterators.transform(
            contents.lookups.keys(space::has),
            name ->
                Optional.ofNullable(decoded(contents.lookups.get(name, false)))
                    .map(value -> Map.entry(keys.decode(space.withoutName(name)), value))
                    .stream()
                    .iterator()));
  }

  /**
   * Returns this view as a map, whose changes are atomic as {@link #compute} is. Keys are equal if
   * their bytes are, and values are copies. {@code put} starts an entry's lifetime again, and any
   * other update keeps it. {@code size} looks at every key in the cache.
   */
  public ConcurrentMap<K, V> asMap() {
    return new CacheMap<>(this);
  }
}
