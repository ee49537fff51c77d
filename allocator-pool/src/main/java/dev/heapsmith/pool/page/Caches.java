package dev.heapsmith.pool.page;


import com.google.common.math.IntMath;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.sync.Backoff;
import dev.heapsmith.core.sync.Headroom;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The caches of one heap. A few platform threads get their own at once, and any other earns one by
 * allocating; until then it shares the stripes. A virtual thread borrows its processor's cache for
 * life, if the last borrower has ended, and otherwise shares the stripes too.
 *
 * <p>They are registered by {@link Thread}, and not in a {@link ThreadLocal}, which the common pool
 * erases on live workers and which would outlive the heap.
 */
final class Caches {
  private static final int CORES = Runtime.getRuntime().availableProcessors();
  private static final int STRIPES = IntMath.ceilingPowerOfTwo(4 * CORES);
  private static final int GIVEN_AT_ONCE = Math.min(16, 2 * CORES);
  private static final int ALLOCATIONS_TO_EARN = 4096;

  private static final int GUESSES = 1024;

  /**
   * A virtual thread that found its processor's cache taken looks again after this many
   * allocations.
   */
  private static final int ALLOCATIONS_TO_RETRY = 256;

  /** By thread id, modulo the length. Races do no harm, as every reader checks the owner. */
  final @Nullable Cache[] guesses = new Cache[GUESSES];

  private final Supplier<Cache> newCache;
  private final Map<Thread, Cache> byThread = new ConcurrentHashMap<>();
  private final AtomicReferenceArray<@Nullable Cache> stripes = new AtomicReferenceArray<>(STRIPES);

  private final AtomicReferenceArray<@Nullable Cache> byProcessor =
      new AtomicReferenceArray<>(STRIPES);

  /** By thread id, modulo the length: the id, and its allocations so far. A race only delays. */
  private long @Nullable [] credits;

  Caches(Supplier<Cache> newCache) {
    this.newCache = newCache;
  }

  /** Returns the calling thread's cache, or null if it has none or must {@link #find} it. */
  static @Nullable Cache guess(@Nullable Cache[] guesses) {
    Thread thread = Thread.currentThread();
    Cache cache = guesses[(int) thread.threadId() & (GUESSES - 1)];
    return cache != null && cache.owner == thread ? cache : null;
  }

  /** Returns the calling thread's cache, or null if it has none. */
  @Nullable Cache find() {
    Thread thread = Thread.currentThread();
    Cache cache = guess(guesses);
    if (cache == null && !thread.isVirtual()) {
      cache = byThread.get(thread);
      int index = (int) thread.threadId() & (GUESSES - 1);
      if (cache != null && isVacant(index)) {
        guesses[index] = cache;
      }
    }
    return cache;
  }

  /** Like {@link #find}, for a thread that is allocating and may now have earned one. */
  @Nullable Cache findOrEarn() {
    Cache cache = find();
    if (cache != null) {
      return cache;
    } else if (Thread.currentThread().isVirtual()) {
      return addCredit() % ALLOCATIONS_TO_RETRY == 1 ? borrow() : null;
    }
    boolean given = byThread.size() < GIVEN_AT_ONCE;
    long credit = given ? 0 : addCredit();
    if (given || credit == 1 || credit >= ALLOCATIONS_TO_EARN) {
      for (Cache other : byThread.values()) {
        if (inherit(other)) {
          return other;
        }
      }
    }
    return given || credit >= ALLOCATIONS_TO_EARN ? register() : null;
  }

  // Java does not say which carrier a virtual thread is on, but the processor serves as well.
  private @Nullable Cache borrow() {
    int index = (int) Thread.currentThread().threadId() & (GUESSES - 1);
    Cache cache = cacheAt(byProcessor, Posix.currentProcessor() & (STRIPES - 1));
    if (!isVacant(index)
        || (cache.owner != null && !isAbandoned(cache))
        || cache.tryLocked(Cache::claim, cache, 0) != 1) {
      return null;
    }
    guesses[index] = cache;
    return cache;
  }

  private boolean isVacant(int index) {
    Cache rival = guesses[index];
    // With no lock, a cache may be seen before its owner is.
    Thread owner = rival == null ? null : rival.owner;
    return owner == null || !owner.isAlive() || owner.threadId() % GUESSES != index;
  }

  private long addCredit() {
    if (credits == null) {
      credits = new long[GUESSES];
    }
    long[] table = credits;
    long id = Thread.currentThread().threadId();
    // Neighbouring ids get different cache lines.
    int index = (int) (9 * id) & (GUESSES - 1);
    long entry = table[index];
    entry =
        entry >>> Character.SIZE == id && (char) entry < ALLOCATIONS_TO_EARN
            ? entry + 1
            : (id << Character.SIZE) + 1;
    table[index] = entry;
    return (char) entry;
  }

  private Cache register() {
    Headroom.ensure();
    Cache cache = newCache.get();
    cache.locked(Cache::claim, cache, 0);
    byThread.put(Thread.currentThread(), cache);
    return cache;
  }

  /** Gives a dead thread's cache, with its pages, to the calling thread if that has none. */
  boolean inherit(Cache cache) {
    Thread former = cache.owner;
    if (former == null
        || former.isAlive()
        || former.isVirtual()
        || Thread.currentThread().isVirtual()
        || find() != null) {
      return false;
    }
    Headroom.ensure();
    if (cache.locked(Cache::claim, cache, 0) == 0) {
      return false;
    }
    byThread.put(Thread.currentThread(), cache);
    byThread.remove(former);
    return true;
  }

  static boolean isAbandoned(Cache cache) {
    Thread owner = cache.owner;
    return owner != null && !owner.isAlive();
  }

  /**
   * Like {@link #isAbandoned}, but not for a processor's cache, whose next borrower is soon to
   * come.
   */
  static boolean isOrphaned(Cache cache) {
    Thread owner = cache.owner;
    return owner != null && !owner.isVirtual() && !owner.isAlive();
  }

  /** Drops the caches that own no page, if their threads are dead or {@code idleToo}. */
  void dropUnused(boolean idleToo) {
    byThread
        .values()
        .removeIf(cache -> !cache.pages.ownsPages() && (idleToo || isAbandoned(cache)));
    for (int i = 0; idleToo && i < STRIPES; i++) {
      Cache cache = byProcessor.get(i);
      if (cache != null && !cache.pages.ownsPages()) {
        byProcessor.set(i, null);
      }
    }
    for (int i = 0; i < GUESSES; i++) {
      Cache cache = guesses[i];
      Thread owner = cache == null ? null : cache.owner;
      if (cache != null
          && owner != null
          && !cache.pages.ownsPages()
          && byThread.get(owner) != cache) {
        guesses[i] = null;
      }
    }
  }

  /** Allocates from a stripe, passing over those that are busy. */
  long allocateShared(int sizeClass) {
    int home = (int) Thread.currentThread().threadId();
    for (int step = 0; ; step++) {
      Cache stripe = cacheAt(stripes, (home + step) & (STRIPES - 1));
      long address = stripe.tryLocked(Cache::allocate, stripe, sizeClass);
      if (address != BiasedLock.BUSY) {
        return address;
      }

      Backoff.pause(step);
    }
  }

  private Cache cacheAt(AtomicReferenceArray<@Nullable Cache> caches, int index) {
    Cache cache = caches.get(index);
    if (cache != null) {
      return cache;
    }
    Cache fresh = newCache.get();
    return Objects.requireNonNullElse(caches.compareAndExchange(index, null, fresh), fresh);
  }
}
