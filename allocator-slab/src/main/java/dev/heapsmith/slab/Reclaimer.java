package dev.heapsmith.slab;

import java.util.List;

/** Takes memory back from the caches, with as little disturbance as each occasion allows. */
final class Reclaimer {
  private final Caches caches;
  private final Depot depot;

  Reclaimer(Caches caches, Depot depot) {
    this.caches = caches;
    this.depot = depot;
  }

  /** Takes what can be had without stopping another thread: the caller's, and dead threads'. */
  void shed() {
    Cache own = caches.find();
    if (own != null) {
      boolean byBias = own.enter();
      try {
        own.tidy();
      } finally {
        own.exit(byBias);
      }
    }
    if (caches.all().stream().anyMatch(Caches::isAbandoned)) {
      caches.seize(Caches::isAbandoned, seized -> empty(seized, false));
    }
    depot.dissolveForRoom();
  }

  /** Takes every free slot. */
  void drain() {
    caches.seize(cache -> true, seized -> empty(seized, false));
    depot.dissolveAll();
  }

  /** Empties the caches that have been idle for a purge delay, and has the busy ones tidy up. */
  void age(long tick) {
    if (tick % 2 == 0) {
      caches.seize(Reclaimer::isIdleElseNudge, seized -> empty(seized, true));
    }
    depot.dissolveOverdue();
  }

  private static boolean isIdleElseNudge(Cache cache) {
    if (cache.isAskedToCheckIn() || Caches.isAbandoned(cache)) {
      return true;
    } else if (!cache.isRevoked()) {
      cache.askToCheckIn();
      return false;
    } else if (cache.wasEntered()) {
      cache.tidy();
      return false;
    }
    return true;
  }

  private void empty(List<Cache> seized, boolean overdue) {
    // First all the post, some of which is for another owner now.
    depot.collect();
    seized.forEach(Cache::collect);
    for (Cache cache : seized) {
      cache.surrender(overdue);
      if (Caches.isAbandoned(cache) && !cache.pages.ownsPages()) {
        depot.absorb(cache, () -> caches.remove(cache));
      }
    }
  }
}
