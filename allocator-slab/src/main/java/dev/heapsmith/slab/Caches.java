package dev.heapsmith.slab;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.SpinLock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The caches of one heap. They are registered by {@link Thread}, and not in a {@link ThreadLocal},
 * which the common pool erases on live workers and which would outlive the heap.
 */
final class Caches {
  private static final int STRIPES_PER_CORE = 4;
  private static final int SLOTS_PER_THREAD = 8;

  private final Supplier<Cache> newCache;
  private final Consumer<@Nullable Cache[]> onNewTable;
  private final ReentrantLock registry = new ReentrantLock();
  private final AtomicReferenceArray<@Nullable Cache> stripes =
      new AtomicReferenceArray<>(
          2
              * Integer.highestOneBit(
                  STRIPES_PER_CORE * Runtime.getRuntime().availableProcessors() - 1));

  // Both are replaced under the registry's lock, and never changed.
  private volatile List<Cache> all = List.of();
  private volatile @Nullable Cache[] byThreadId = new Cache[1];

  /** Creates a registry that hands each new table for {@link #guess} to {@code onNewTable}. */
  Caches(Supplier<Cache> newCache, Consumer<@Nullable Cache[]> onNewTable) {
    this.newCache = newCache;
    this.onNewTable = onNewTable;
  }

  List<Cache> all() {
    return all;
  }

  /** Returns the calling thread's cache, or null if it has none or must {@link #find} it. */
  static @Nullable Cache guess(@Nullable Cache[] table) {
    Thread thread = Thread.currentThread();
    Cache cache = table[(int) thread.threadId() & (table.length - 1)];
    return cache != null && cache.owner == thread ? cache : null;
  }

  /** Returns the calling thread's cache, or null if it has none. */
  @Nullable Cache find() {
    Thread thread = Thread.currentThread();
    @Nullable Cache[] table = byThreadId;
    for (int i = (int) thread.threadId(); ; i++) {
      Cache cache = table[i & (table.length - 1)];
      if (cache == null || cache.owner == thread) {
        return cache;
      }
    }
  }

  /**
   * Gives the calling platform thread a cache: a dead thread's, with its pages, if there is one.
   */
  Cache register() {
    registry.lock();
    try {
      Cache cache = all.stream().filter(Caches::isAbandoned).findFirst().orElseGet(this::add);
      cache.lock();
      try {
        cache.owner = Thread.currentThread();
        // Not biased yet: the first call must find out whether the heap has closed meanwhile.
        cache.askToCheckIn();
        cache.unrevoke();
      } finally {
        cache.unlock();
      }
      reindex();
      return cache;
    } finally {
      registry.unlock();
    }
  }

  static boolean isAbandoned(Cache cache) {
    Thread owner = cache.owner;
    return owner != null && !owner.isAlive();
  }

  private Cache add() {
    Cache cache = newCache.get();
    all = Stream.concat(all.stream(), Stream.of(cache)).toList();
    return cache;
  }

  /** Drops a cache. The caller is inside {@link #withRegistry}. */
  void remove(Cache cache) {
    all = all.stream().filter(other -> other != cache).toList();
    reindex();
  }

  private void reindex() {
    @Nullable Cache[] table =
        new Cache[2 * Integer.highestOneBit(SLOTS_PER_THREAD * all.size() + 1)];
    for (Cache cache : all) {
      Thread owner = cache.owner;
      if (owner != null) {
        int i = (int) owner.threadId();
        while (table[i & (table.length - 1)] != null) {
          i++;
        }
        table[i & (table.length - 1)] = cache;
      }
    }
    byThreadId = table;
    onNewTable.accept(table);
  }

  /** Locks a stripe for the calling virtual thread, passing over those that are busy. */
  Cache lockStripe() {
    int home = (int) Thread.currentThread().threadId();
    for (int step = 0; ; step++) {
      int index = (home + step) & (stripes.length() - 1);
      Cache existing = stripes.get(index);
      Cache stripe = existing != null ? existing : createStripe(index);
      if (stripe.tryLockStripe()) {
        return stripe;
      }
      SpinLock.backOff(step);
    }
  }

  private Cache createStripe(int index) {
    withRegistry(
        () -> {
          if (stripes.get(index) == null) {
            stripes.set(index, add());
          }
        });
    return requireNonNull(stripes.get(index));
  }

  /** Runs an action while no cache can come, go, or change its thread. */
  void withRegistry(Runnable action) {
    registry.lock();
    try {
      action.run();
    } finally {
      registry.unlock();
    }
  }

  /** Runs an action with the sole use of the caches that match, whoever owns them. */
  void seize(Predicate<Cache> whichOnceLocked, Consumer<List<Cache>> action) {
    withRegistry(
        () -> {
          List<Cache> seized = new ArrayList<>(all.size());
          Cache own = find();
          boolean wasBiased = false;
          try {
            for (Cache cache : all) {
              cache.lock();
              seized.add(cache);
              if (!whichOnceLocked.test(cache)) {
                seized.removeLast().unlock();
              } else if (cache == own) {
                wasBiased = !cache.isRevoked();
              }
            }
            BiasedLock.revoke(seized);
            action.accept(seized);
          } finally {
            if (own != null && wasBiased) {
              own.unrevoke();
            }
            seized.forEach(Cache::unlock);
          }
        });
  }
}
