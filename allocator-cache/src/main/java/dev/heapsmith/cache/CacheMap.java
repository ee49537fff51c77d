package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Collections2;
import com.google.common.collect.Iterators;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Collection;
import java.util.Iterator;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** See {@link TypedCache#asMap}. A key of another class throws {@link ClassCastException}. */
@SuppressWarnings("unchecked") // The codec checks the class of each key that is cast.
final class CacheMap<K, V> extends AbstractMap<K, V> implements ConcurrentMap<K, V> {
  private final TypedCache<K, V> cache;

  CacheMap(TypedCache<K, V> cache) {
    this.cache = cache;
  }

  /** Changes a key's value, and returns the one that it had. */
  private @Nullable V exchange(
      Object key, UnaryOperator<@Nullable V> change, boolean renewsLifetime) {
    AtomicReference<@Nullable V> before = new AtomicReference<>();
    cache.compute(
        (K) requireNonNull(key),
        value -> {
          before.set(value);
          return change.apply(value);
        },
        renewsLifetime);
    return before.get();
  }

  @Override
  public @Nullable V get(Object key) {
    return cache.get((K) requireNonNull(key));
  }

  @Override
  public boolean containsKey(Object key) {
    return cache.containsKey((K) requireNonNull(key));
  }

  @Override
  public @Nullable V put(K key, V value) {
    requireNonNull(value);
    return exchange(key, _ -> value, true);
  }

  @Override
  public @Nullable V putIfAbsent(K key, V value) {
    requireNonNull(value);
    return exchange(key, old -> old == null ? value : old, false);
  }

  @Override
  public @Nullable V replace(K key, V value) {
    requireNonNull(value);
    return exchange(key, old -> old == null ? null : value, false);
  }

  @Override
  public boolean replace(K key, V expected, V value) {
    return swap(key, requireNonNull(expected), requireNonNull(value));
  }

  @Override
  public @Nullable V remove(Object key) {
    return exchange(key, _ -> null, false);
  }

  @Override
  public boolean remove(Object key, @Nullable Object expected) {
    return expected != null && swap(key, expected, null);
  }

  private boolean swap(Object key, Object expected, @Nullable V value) {
    return Objects.deepEquals(
        expected, exchange(key, old -> Objects.deepEquals(expected, old) ? value : old, false));
  }

  @Override
  public @Nullable V compute(
      K key, BiFunction<? super K, ? super @Nullable V, ? extends @Nullable V> change) {
    return cache.compute(requireNonNull(key), old -> change.apply(key, old));
  }

  @Override
  public @Nullable V computeIfAbsent(K key, Function<? super K, ? extends @Nullable V> loader) {
    V found = get(key);
    return found != null ? found : compute(key, (_, old) -> old == null ? loader.apply(key) : old);
  }

  @Override
  public @Nullable V computeIfPresent(
      K key, BiFunction<? super K, ? super V, ? extends @Nullable V> change) {
    return compute(key, (_, old) -> old == null ? null : change.apply(key, old));
  }

  @Override
  public @Nullable V merge(
      K key, V value, BiFunction<? super V, ? super V, ? extends @Nullable V> combine) {
    requireNonNull(value);
    requireNonNull(combine);
    return compute(key, (_, old) -> old == null ? value : combine.apply(old, value));
  }

  @Override
  public void clear() {
    cache.clear();
  }

  @Override
  public int size() {
    return Iterators.size(cache.keys());
  }

  @Override
  public boolean isEmpty() {
    return !cache.keys().hasNext();
  }

  @Override
  public Set<K> keySet() {
    return new View<>(cache::keys, key -> key, this::containsKey, key -> cache.remove((K) key));
  }

  @Override
  public Set<Map.Entry<K, V>> entrySet() {
    return new View<>(
        () -> Iterators.transform(cache.entries(), WriteThrough::new),
        Map.Entry::getKey,
        any ->
            any instanceof Map.Entry<?, ?> entry
                && entry.getValue() != null
                && Objects.deepEquals(get(entry.getKey()), entry.getValue()),
        any -> any instanceof Map.Entry<?, ?> entry && remove(entry.getKey(), entry.getValue()));
  }

  @SuppressWarnings("serial") // It is never serialised.
  private final class WriteThrough extends SimpleEntry<K, V> {
    WriteThrough(Map.Entry<K, V> entry) {
      super(entry);
    }

    @Override
    public V setValue(V value) {
      cache.put(getKey(), requireNonNull(value));
      return super.setValue(value);
    }
  }

  /** The keys or the entries. */
  private final class View<T> extends AbstractSet<T> {
    private final Supplier<Iterator<T>> elements;
    private final Function<T, K> keyOf;
    private final Predicate<Object> contains;
    private final Predicate<Object> remove;

    View(
        Supplier<Iterator<T>> elements,
        Function<T, K> keyOf,
        Predicate<Object> contains,
        Predicate<Object> remove) {
      this.elements = elements;
      this.keyOf = keyOf;
      this.contains = contains;
      this.remove = remove;
    }

    @Override
    public int size() {
      return CacheMap.this.size();
    }

    @Override
    public boolean contains(Object element) {
      return contains.test(element);
    }

    @Override
    public boolean remove(Object element) {
      return remove.test(element);
    }

    /** The usual one would fail a stream if the size changed meanwhile. */
    @Override
    public Spliterator<T> spliterator() {
      return Spliterators.spliteratorUnknownSize(
          iterator(), Spliterator.CONCURRENT | Spliterator.NONNULL);
    }

    @Override
    public Iterator<T> iterator() {
      Iterator<T> all = elements.get();
      return new Iterator<>() {
        private @Nullable T last;

        @Override
        public boolean hasNext() {
          return all.hasNext();
        }

        @Override
        public T next() {
          last = all.next();
          return last;
        }

        @Override
        public void remove() {
          checkState(last != null, "there is no element to remove");
          cache.remove(keyOf.apply(last));
          last = null;
        }
      };
    }
  }

  @Override
  public Collection<V> values() {
    return Collections2.transform(entrySet(), Map.Entry::getValue);
  }
}
