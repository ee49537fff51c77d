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
final class CacheFlusher {
  private final Memory memory;
  private final ThreadCaches caches;
  private final Depot depot;

  CacheFlusher(Memory memory, ThreadCaches caches, Depot depot) {
    this.memory = memory;
    this.caches = caches;
    this.depot = depot;
  }

  /** Takes what can be had without stopping another thread: the caller's, and dead threads'. */
  void fromCallerAndDeadThreads() {
    ThreadCache own = caches.own();
    if (own != null && own.ownsPages()) {
      own.shed(PageOwner.UNUSED);
    }
    if (depot.borrowers().stream().anyMatch(ThreadCache::isAbandoned)) {
      flush(ThreadCache::isAbandoned, memory.tick(), caches::dropUnused);
    }
  }

  /** Empties the caches that have been idle since the last call, and asks the busy ones to trim. */
  void fromIdleThreads() {
    if (!depot.borrowers().isEmpty()) {
      flush(cache -> cache.isIdle() || cache.isAbandoned(), memory.tick() - 1, caches::dropUnused);
      depot.borrowers().forEach(ThreadCache::askToTrim);
    }
  }

  /**
   * Takes the caller's pages that have a free slot, and does for other threads what a tick does.
   */
  void pagesWithRoom() {
    ThreadCache own = caches.own();
    if (own != null) {
      own.shed(PageOwner.IN_USE);
    }
    fromIdleThreads();
  }

  /** Runs an action while the depot has every page, so that its lock guards all slots. */
  void all(Runnable action) {
    flush(_ -> true, memory.tick(), action);
  }

  /** Like {@link #all}, for an action with a result. */
  <T> T allAndGet(Supplier<T> action) {
    List<T> result = new ArrayList<>();
    all(() -> result.add(action.get()));
    return result.getFirst();
  }

  private void flush(Predicate<ThreadCache> which, long unusedSince, Runnable action) {
    memory.checkNotWalking();
    Headroom.ensure();
    synchronized (this) {
      depot.setFlushing(true);
      try {
        List<ThreadCache> chosen = depot.borrowers().stream().filter(which).toList();
        Bias.revoke(chosen);
        chosen.forEach(cache -> cache.surrender(unusedSince));
        action.run();
      } finally {
        depot.setFlushing(false);
      }
    }
  }
}
