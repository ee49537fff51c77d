package dev.heapsmith.pool.page;

import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Tenant;
import dev.heapsmith.core.sync.Headroom;
import java.util.List;
import java.util.function.Predicate;

/**
 * Takes pages back from the caches, with as little disturbance as each occasion allows. This
 * object's monitor is the first of all locks.
 */
final class Recall {
  private final Caches caches;
  private final Depot depot;
  private final Chunks chunks;

  Recall(Caches caches, Depot depot) {
    this.caches = caches;
    this.depot = depot;
    chunks = depot.space.chunks;
  }

  void giveUp(Tenant.Need need) {
    switch (need) {
      case TIME -> age();
      case GROWTH -> shed();
      case SHORTAGE -> {
        if (!depot.noteShortage()) {
          return;
        }
        if (!borrowers().isEmpty()) {
          all(() -> {});
        }
      }
      case TRIM -> all(() -> caches.dropUnused(false));
    }
    depot.dissolveEmpty(need);
  }

  /** Takes what can be had without stopping another thread: the caller's, and dead threads'. */
  private void shed() {
    List<Cache> borrowers = borrowers();
    Cache own = borrowers.isEmpty() ? null : caches.find();
    if (own != null) {
      own.locked(Cache::shed, own, 0);
    }
    for (int i = 0; i < borrowers.size(); i++) {
      if (Caches.isOrphaned(borrowers.get(i))) {
        recall(Caches::isOrphaned, chunks.purger.tick(), () -> caches.dropUnused(false));
        return;
      }
    }
  }

  /** Empties the caches that have been idle since the last tick, and has the busy ones tidy up. */
  private void age() {
    if (!borrowers().isEmpty()) {
      recall(
          cache -> cache.askedToTidy || Caches.isOrphaned(cache),
          chunks.purger.tick() - 1,
          () -> caches.dropUnused(true));
      for (Cache cache : borrowers()) {
        cache.askedToTidy = true;
        cache.biased = cache.standIn;
      }
    }
  }

  /** Runs an action while the depot has every page, so that the heap's lock guards all slots. */
  void all(Runnable action) {
    recall(cache -> true, chunks.purger.tick(), action);
  }

  private void recall(Predicate<Cache> which, long unusedSince, Runnable action) {
    chunks.checkNotWalking();
    Headroom.ensure();
    synchronized (this) {
      depot.recalling = true;
      try {
        List<Cache> chosen = borrowers().stream().filter(which).toList();
        BiasedLock.revoke(chosen);
        for (Cache cache : chosen) {
          cache.locked(Cache::surrender, cache, unusedSince);
        }
        action.run();
      } finally {
        depot.recalling = false;
      }
    }
  }

  private List<Cache> borrowers() {
    synchronized (depot.space.chunks) {
      return depot.borrowers();
    }
  }
}
