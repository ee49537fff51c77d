package dev.heapsmith.core;

import dev.heapsmith.HeapConfig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives a heap's unused memory back as time passes: old spares, idle caches, and large holes. */
final class Housekeeper {
  static final int TICKS_PER_DELAY = 2;
  private static final Thread ANY_OTHER_THREAD = PurgeTimer.newThread(() -> {});

  private final ChunkedHeap heap;

  /** Read-held by threads that work inside the heap unasked; write-held to forbid that. */
  private final ReadWriteLock intrusion = new ReentrantReadWriteLock();

  private final List<Runnable> decoratorReliefs = new CopyOnWriteArrayList<>();
  private volatile long tick;
  private volatile boolean hasConfinedMemory;
  private @Nullable Future<?> timer;
  private @Nullable Duration scheduledDelay;
  private boolean stopped;

  Housekeeper(ChunkedHeap heap) {
    this.heap = heap;
  }

  long tick() {
    return tick;
  }

  boolean isOverdue(long since) {
    return tick - since > TICKS_PER_DELAY;
  }

  /** Takes a new chunk into account. */
  void watch(Chunk chunk) {
    chunk.lastFreeTick = tick;
    if (!chunk.memory().isAccessibleBy(ANY_OTHER_THREAD)) {
      hasConfinedMemory = true;
    }
    if (chunk.source instanceof NestedSource nested) {
      nested.lendsTo(heap);
    }
    schedule(true);
  }

  void configure(boolean synchronised) {
    if (synchronised != heap.isSynchronised()) {
      intrusion.writeLock().lock();
      try {
        heap.setSynchronised(synchronised);
      } finally {
        intrusion.writeLock().unlock();
      }
    }
    schedule(false);
  }

  private synchronized void schedule(boolean start) {
    Duration delay = heap.config().purgeDelay();
    if (stopped || delay.equals(scheduledDelay) || (!start && scheduledDelay == null)) {
      return;
    }
    cancel();
    scheduledDelay = delay;
    if (!delay.equals(HeapConfig.NEVER)) {
      timer = PurgeTimer.every(delay.dividedBy(TICKS_PER_DELAY), this, Housekeeper::onTick);
    }
  }

  synchronized void stop() {
    stopped = true;
    cancel();
  }

  private void cancel() {
    if (timer != null) {
      timer.cancel(false);
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the timer's thread writes it.
  void onTick() {
    tick++;
    try {
      intrude(
          () -> {
            heap.ageCaches();
            heap.locked(heap.empties::dismissStayingChunkIfOverdue);
            purgeHoles(chunk -> isOverdue(chunk.lastFreeTick));
          });
    } finally {
      heap.supply.release(
          chunk -> isOverdue(chunk.lastFreeTick) || heap.supply.isUnwanted(chunk), Long.MAX_VALUE);
    }
  }

  void beforeRelieving(Runnable action) {
    decoratorReliefs.add(action);
  }

  /** Gives up all that is hoarded, because the heap that this one is nested in is short. */
  void relieve() {
    intrude(
        () -> {
          decoratorReliefs.forEach(Runnable::run);
          heap.reclaim();
        });
    heap.supply.releaseSpares();
  }

  /** Runs work on a thread that is not a caller, if that is safe. */
  void intrude(Runnable work) {
    if (intrusion.readLock().tryLock()) {
      try {
        if (heap.isSynchronised() && !hasConfinedMemory) {
          work.run();
        }
      } catch (IllegalStateException e) {
        if (!heap.isClosed()) {
          throw e;
        }
      } finally {
        intrusion.readLock().unlock();
      }
    }
  }

  void purgeHoles(Predicate<Chunk> which) {
    List<Chunk> candidates = new ArrayList<>();
    heap.locked(
        () ->
            heap.chunks.all().stream()
                .filter(chunk -> chunk.hasFreshHoles && !chunk.permanent && which.test(chunk))
                .forEach(candidates::add));
    for (Chunk chunk : candidates) {
      if (heap.supply.beginPurge(chunk)) {
        try {
          purgeHoles(chunk);
        } finally {
          heap.supply.endPurge(chunk);
          heap.supply.releaseUnwanted();
        }
      }
    }
  }

  // Each hole is claimed like a block, so that the source can be called with no lock held.
  private void purgeHoles(Chunk chunk) {
    for (Hole hole = claim(chunk, chunk.start());
        hole != null;
        hole = claim(chunk, hole.address() + hole.size())) {
      try {
        heap.supply.purge(chunk, hole.address(), hole.size());
      } finally {
        Runnable giveBack = hole.giveBack();
        heap.locked(
            () -> {
              giveBack.run();
              heap.vacate(chunk);
            });
      }
    }
  }

  private @Nullable Hole claim(Chunk chunk, long from) {
    heap.lock();
    try {
      if (!heap.chunks.all().contains(chunk)) {
        return null;
      } else if (from == chunk.start()) {
        chunk.hasFreshHoles = false;
      }
      Hole hole = heap.claimHole(chunk, from);
      if (hole != null) {
        heap.occupy(chunk);
      }
      return hole;
    } finally {
      heap.unlock();
    }
  }
}
