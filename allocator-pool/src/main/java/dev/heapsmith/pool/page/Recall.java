package dev.heapsmith.pool.page;

import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.sync.Headroom;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Takes pages back from the caches, with as little disturbance as each occasion allows. This
 * object's monitor is the first of a heap's locks.
 */
final class Recall {
  private final Memory memory;
  private final Caches caches;
  private final Depot depot;

  Recall(Memory memory, Caches caches, Depot depot) {
    this.memory = memory;
    this.caches = caches;
    this.depot = depot;
  }

  /** Takes what can be had without stopping another thread: the caller's, and dead threads'. */
  void fromCallerAndDeadThreads() {
    Cache own = caches.own();
    if (own != null && own.ownsPages()) {
      own.shed(PageOwner.UNUSED);
    }
    if (depot.borrowers().stream().anyMatch(Cache::isAbandoned)) {
      recall(Cache::isAbandoned, memory.tick(), caches::dropUnused);
    }
  }

  /** Empties the caches that have been idle since the last call, and has the busy ones tidy up. */
  void fromIdleThreads() {
    if (!depot.borrowers().isEmpty()) {
      recall(cache -> cache.isIdle() || cache.isAbandoned(), memory.tick() - 1, caches::dropUnused);
      depot.borrowers().forEach(Cache::askToTidy);
    }
  }

  /**
   * Takes the caller's pages that have a free slot, and does for other threads what a tick does.
   */
  void pagesWithRoom() {
    Cache own = caches.own();
    if (own != null) {
      own.shed(PageOwner.IN_USE);
    }
    fromIdleThreads();
  }

  /** Runs an action while the depot has every page, so that its lock guards all slots. */
  void all(Runnable action) {
    recall(_ -> true, memory.tick(), action);
  }

  /** Like {@link #all}, for an action with a result. */
  <T> T allAndGet(Supplier<T> action) {
    List<T> result = new ArrayList<>();
    all(() -> result.add(action.get()));
    return result.getFirst();
  }

  private void recall(Predicate<Cache> which, long unusedSince, Runnable action) {
    memory.checkNotWalking();
    Headroom.ensure();
    synchronized (this) {
      depot.setRecalling(true);
      try {
        List<Cache> chosen = depot.borrowers().stream().filter(which).toList();
        Bias.revoke(chosen);
        chosen.forEach(cache -> cache.surrender(unusedSince));
        action.run();
      } finally {
        depot.setRecalling(false);
      }
    }
  }
}
