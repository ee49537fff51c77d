package dev.heapsmith.pool.page;

import dev.heapsmith.core.source.Posix;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The one way from a thread to its cache: a table, indexed by the thread's id. A virtual thread
 * uses its carrier's cache. A few platform threads get their own at once, and any other gets one by
 * allocating. Until then, or if its place in the table is taken, a thread is served by the depot.
 *
 * <p>A {@link ThreadLocal} would be erased on the common pool's live workers, and would outlive the
 * heap.
 */
final class ThreadCaches {

  private static final int GIVEN_AT_ONCE =
      Math.min(16, 2 * Runtime.getRuntime().availableProcessors());
  private static final int ALLOCATIONS_BEFORE_CACHE = 4096;

  /** A thread with no cache asks for one at its first allocation, and again after this many. */
  private static final int ALLOCATIONS_TO_RETRY = 256;

  private static final int TABLE_BITS = 10;
  private static final int TABLE_LENGTH = 1 << TABLE_BITS;

  /**
   * It changes under the lock. A reader without it checks the owner, so a stale cache is only a
   * miss.
   */
  private final @Nullable ThreadCache[] table = new ThreadCache[TABLE_LENGTH];

  private final LongFunction<ThreadCache> newCacheOfCarrier;

  /** By place in the table: a thread's id, and its allocations so far. A lost count only delays. */
  private final long[] credits = new long[TABLE_LENGTH];

  ThreadCaches(LongFunction<ThreadCache> newCacheOfCarrier) {
    this.newCacheOfCarrier = newCacheOfCarrier;
  }

  /** Returns what {@link #own(ThreadCache[])} takes, which a fast path keeps one load away. */
  @Nullable ThreadCache[] table() {
    return table;
  }

  /** Returns the calling thread's cache, or null if it has none. */
  static @Nullable ThreadCache own(@Nullable ThreadCache[] table) {
    Thread thread = Thread.currentThread();
    ThreadCache cache = table[placeOf(thread)];
    return cache != null && cache.owner == thread
        ? cache
        : thread.isVirtual() ? ofCarrier(table) : null;
  }

  private static @Nullable ThreadCache ofCarrier(@Nullable ThreadCache[] table) {
    long carrier = Posix.currentCarrier();
    ThreadCache cache = table[placeOf(carrier)];
    // A fast path never blocks, but the JDK may as it links one, and so leave another thread
    // inside.
    return cache != null && cache.carrier == carrier && carrier != 0 && cache.inside == 0
        ? cache
        : null;
  }

  private static int placeOf(Thread thread) {
    return (int) thread.threadId() & (TABLE_LENGTH - 1);
  }

  private static int placeOf(long carrier) {
    return (int) ((carrier * 0x9E3779B97F4A7C15L) >>> -TABLE_BITS);
  }

  @Nullable ThreadCache own() {
    return own(table);
  }

  /** Like {@link #own()}, for a thread that is allocating and may now get one. */
  @Nullable ThreadCache ownOrNew() {
    ThreadCache cache = own();
    if (cache == null && Thread.currentThread().isVirtual()) {
      long carrier = Posix.currentCarrier();
      cache = carrier != 0 && isVacant(placeOf(carrier)) ? claimFor(carrier) : null;
    } else if (cache == null) {
      long credit = addCredit();
      cache =
          credit % ALLOCATIONS_TO_RETRY == 1
              ? claim(null, credit > ALLOCATIONS_BEFORE_CACHE)
              : null;
    }
    return cache;
  }

  /**
   * Tells whether the calling thread may free straight into a cache. One that has no cache takes
   * over a dead thread's, as it is likely to have taken over that thread's work.
   */
  boolean mayFreeInto(ThreadCache cache) {
    Thread thread = Thread.currentThread();
    return cache.isOwnedByCaller()
        || (!thread.isVirtual()
            && cache.isAbandoned()
            && isVacant(placeOf(thread))
            && claim(cache, false) == cache);
  }

  private long addCredit() {
    long id = Thread.currentThread().threadId();
    // Neighbouring ids get different cache lines.
    int index = (int) (9 * id) & (TABLE_LENGTH - 1);
    long entry =
        credits[index] >>> Integer.SIZE == (id & 0xFFFF_FFFFL)
            ? credits[index] + 1
            : (id << Integer.SIZE) + 1;
    credits[index] = entry;
    return entry & 0xFFFF_FFFFL;
  }

  private boolean isVacant(int place) {
    ThreadCache rival = table[place];
    return rival == null || rival.isAbandoned() || rival.isDormant();
  }

  /**
   * Gives a platform thread a dead thread's cache, or a new one if there are few or it has
   * allocated enough for one.
   */
  private synchronized @Nullable ThreadCache claim(
      @Nullable ThreadCache preferred, boolean isBusy) {
    int place = placeOf(Thread.currentThread());
    if (!isVacant(place)) {
      return null;
    }
    ThreadCache cache = preferred;
    int count = 0;
    for (int i = 0; cache == null && i < TABLE_LENGTH; i++) {
      ThreadCache other = table[(place + i) % TABLE_LENGTH];
      count += other == null || other.isDormant() ? 0 : 1;
      cache = other != null && other.isAbandoned() ? other : null;
    }
    if (cache == null && (isBusy || count < GIVEN_AT_ONCE)) {
      cache = newCacheOfCarrier.apply(0);
    }
    Thread former = cache == null ? null : cache.owner;
    if (cache == null || !cache.tryToClaim()) {
      return null;
    } else if (former != null && table[placeOf(former)] == cache) {
      table[placeOf(former)] = null;
    }
    table[place] = cache;
    return cache;
  }

  private synchronized @Nullable ThreadCache claimFor(long carrier) {
    if (!isVacant(placeOf(carrier))) {
      return null;
    }
    table[placeOf(carrier)] = newCacheOfCarrier.apply(carrier);
    return own();
  }

  /**
   * Drops the caches that own no page. A few live threads keep theirs, dormant: a fast path that
   * first finds no cache makes the JVM compile its callers again. Nothing tells if a carrier lives.
   */
  synchronized void dropUnused() {
    int kept = 0;
    for (int i = 0; i < TABLE_LENGTH; i++) {
      ThreadCache cache = table[i];
      if (cache == null || cache.ownsPages()) {
        continue;
      }
      if (cache.carrier == 0 && !cache.isAbandoned() && ++kept <= GIVEN_AT_ONCE) {
        cache.askToTrim();
      } else {
        table[i] = null;
      }
    }
  }
}
