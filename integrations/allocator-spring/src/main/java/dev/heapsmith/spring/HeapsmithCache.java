package dev.heapsmith.spring;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.hash.HashCode;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.cache.TypedCache;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.support.SimpleValueWrapper;
import org.springframework.util.ClassUtils;

/** One of Spring's caches, on a named view. */
final class HeapsmithCache implements Cache {
  final LongAdder hits = new LongAdder();
  final LongAdder misses = new LongAdder();
  final LongAdder puts = new LongAdder();

  private final String name;
  private final TypedCache<HashCode, byte[]> view;
  private final StoredValues values;

  /** The futures under way. A write takes its key's out, and that result is then not stored. */
  private final Map<HashCode, CompletableFuture<ValueWrapper>> pending = new ConcurrentHashMap<>();

  HeapsmithCache(String name, TypedCache<HashCode, byte[]> view, StoredValues values) {
    this.name = name;
    this.view = view;
    this.values = values;
  }

  @Override
  public String getName() {
    return name;
  }

  @Override
  public Object getNativeCache() {
    return view;
  }

  private HashCode idOf(Object key) {
    try {
      return Fingerprint.KEY.of(key);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "cache '%s' cannot use this key: %s. Choose its parts, as in key = \"#order.id\""
              .formatted(name, e.getMessage()),
          e);
    }
  }

  private @Nullable ValueWrapper lookUp(HashCode id) {
    ValueWrapper found = values.decode(view.get(id));
    (found == null ? misses : hits).increment();
    return found;
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    return lookUp(idOf(key));
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
    if (type != null) {
      values.types().admit(type);
    }
    ValueWrapper found = get(key);
    Object value = found == null ? null : found.get();
    if (value != null && type != null) {
      checkState(
          ClassUtils.isAssignableValue(type, value),
          "cache '%s' holds a %s, and no %s",
          name,
          value.getClass().getName(),
          type.getName());
    }
    return found == null ? null : contentOf(found);
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> loader) {
    HashCode id = idOf(key);
    ValueWrapper found = lookUp(id);
    if (found != null) {
      return contentOf(found);
    }
    Supplier<@Nullable Object> load =
        () -> {
          try {
            return loader.call();
          } catch (Exception e) {
            throw new ValueRetrievalException(key, loader, e);
          }
        };
    return contentOf(storeIfAbsent(id, load).value);
  }

  @Override
  public @Nullable ValueWrapper putIfAbsent(Object key, @Nullable Object value) {
    Outcome outcome = storeIfAbsent(idOf(key), () -> value);
    return outcome.isNew ? null : outcome.value;
  }

  private record Outcome(ValueWrapper value, boolean isNew) {}

  private Outcome storeIfAbsent(HashCode id, Supplier<@Nullable Object> loader) {
    AtomicReference<@Nullable Outcome> result = new AtomicReference<>();
    Outcome outcome;
    // An unreadable entry is removed in a round of its own, or the new one would get its deadline.
    while ((outcome = result.get()) == null) {
      try {
        view.compute(
            id,
            stored -> {
              if (stored != null) {
                ValueWrapper found = values.decode(stored);
                result.set(found == null ? null : new Outcome(found, false));
                return found == null ? null : stored;
              }
              pending.remove(id);
              Object value = loader.get();
              result.set(new Outcome(new SimpleValueWrapper(value), true));
              return encodeCounted(value);
            });
      } catch (HeapExhaustedException e) {
        Outcome loaded = result.get();
        if (loaded == null) {
          throw e;
        }
        values.reportUncached(loaded.value.get(), e.toString());
      }
    }
    return outcome;
  }

  @Override
  public @Nullable CompletableFuture<?> retrieve(Object key) {
    HashCode id = idOf(key);
    CompletableFuture<ValueWrapper> loading = pending.get(id);
    if (loading != null) {
      hits.increment();
      return loading.copy();
    }
    ValueWrapper found = lookUp(id);
    return found == null ? null : CompletableFuture.completedFuture(found);
  }

  @Override
  public <T> CompletableFuture<T> retrieve(Object key, Supplier<CompletableFuture<T>> loader) {
    HashCode id = idOf(key);
    ValueWrapper found = lookUp(id);
    return (found != null ? CompletableFuture.completedFuture(found) : loadOnce(id, loader))
        .thenApply(HeapsmithCache::contentOf);
  }

  private <T> CompletableFuture<ValueWrapper> loadOnce(
      HashCode id, Supplier<CompletableFuture<T>> loader) {
    CompletableFuture<ValueWrapper> own = new CompletableFuture<>();
    CompletableFuture<ValueWrapper> other = pending.putIfAbsent(id, own);
    if (other != null) {
      return other;
    }
    try {
      // Another load may have ended since the miss.
      ValueWrapper found = values.decode(view.get(id));
      CompletableFuture<ValueWrapper> load =
          found != null
              ? CompletableFuture.completedFuture(found)
              : loader.get().thenApply(value -> storeUnlessOvertaken(id, own, value));
      var _ =
          load.whenComplete(
              (value, failure) -> {
                pending.remove(id, own);
                var _ = failure == null ? own.complete(value) : own.completeExceptionally(failure);
              });
      return own;
    } catch (Throwable e) {
      pending.remove(id, own);
      own.completeExceptionally(e);
      throw e;
    }
  }

  private ValueWrapper storeUnlessOvertaken(
      HashCode id, CompletableFuture<ValueWrapper> own, @Nullable Object value) {
    byte[] bytes = encodeCounted(value);
    // Under the map's lock, so that an eviction comes wholly before this or after it.
    var _ =
        pending.computeIfPresent(
            id,
            (_, current) -> {
              if (current == own) {
                replace(id, value, bytes);
              }
              return current;
            });
    return new SimpleValueWrapper(value);
  }

  @Override
  public void put(Object key, @Nullable Object value) {
    HashCode id = idOf(key);
    byte[] bytes = encodeCounted(value);
    pending.remove(id);
    replace(id, value, bytes);
  }

  private byte @Nullable [] encodeCounted(@Nullable Object value) {
    byte[] bytes = values.encode(value);
    puts.add(bytes == null ? 0 : 1);
    return bytes;
  }

  /** The old value is out of date even if the new one cannot be kept. */
  private void replace(HashCode id, @Nullable Object value, byte @Nullable [] bytes) {
    try {
      if (bytes != null) {
        view.put(id, bytes);
        return;
      }
    } catch (HeapExhaustedException e) {
      values.reportUncached(value, e.toString());
    }
    view.remove(id);
  }

  @Override
  public void evict(Object key) {
    var _ = evictIfPresent(key);
  }

  @Override
  public boolean evictIfPresent(Object key) {
    HashCode id = idOf(key);
    boolean wasLoading = pending.remove(id) != null;
    return view.remove(id) || wasLoading;
  }

  @Override
  public void clear() {
    pending.clear();
    view.clear();
  }

  @Override
  public boolean invalidate() {
    boolean hadEntries = !view.asMap().isEmpty();
    clear();
    return hadEntries;
  }

  @SuppressWarnings({
    "unchecked",
    "TypeParameterUnusedInFormals"
  }) // Spring's callers choose the type.
  private static <T> @Nullable T contentOf(ValueWrapper wrapper) {
    return (T) wrapper.get();
  }
}
