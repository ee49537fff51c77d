package dev.heapsmith.core.chunk;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.sync.PurgeTimer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives a heap's unused memory back: as time passes, at {@code trim}, and at {@code close}. */
public final class Purger {
  private static final int TICKS_PER_DELAY = 2;
  private static final Duration RETRY_PERIOD = Duration.ofMillis(100);

  private final Chunks chunks;
  private volatile long tick;
  private long peakInUse;
  private long releasedForGrowth;
  private volatile boolean hasUnwanted;
  private volatile boolean hasConfinedMemory;
  private PurgeTimer.@Nullable Task<?> timer;
  private @Nullable Duration scheduledDelay;

  Purger(Chunks chunks) {
    this.chunks = chunks;
  }

  /** Returns the time, in halves of the purge delay. */
  public long tick() {
    return tick;
  }

  /** Tells whether the purge delay has passed since a {@link #tick}. */
  public boolean isOverdue(long since) {
    return tick - since > TICKS_PER_DELAY;
  }

  /** Notes, under the lock, that memory of a chunk has been free since a tick. */
  public void noteFreed(HeldChunk chunk, long since) {
    chunk.hasFreshHoles = true;
    chunk.lastFreeTick = Math.max(chunk.lastFreeTick, since);
  }

  void noteEmptied(HeldChunk chunk) {
    if (isUnwanted(chunk)) {
      hasUnwanted = true;
    }
  }

  void watch(HeldChunk fresh, boolean confined) {
    fresh.lastFreeTick = tick;
    hasConfinedMemory = hasConfinedMemory || confined;
    scheduledDelay = scheduledDelay == null ? Duration.ofSeconds(-1) : scheduledDelay;
    reschedule();
  }

  /** Follows {@code purge-delay}, once there has been a chunk. The lock is held. */
  void reschedule() {
    Duration delay = chunks.config().purgeDelay();
    hasUnwanted = true;
    if (scheduledDelay != null && !delay.equals(scheduledDelay) && !chunks.closed) {
      setTimer(
          delay.equals(HeapConfig.NEVER)
              ? null
              : PurgeTimer.every(delay.dividedBy(TICKS_PER_DELAY), this, Purger::onTick));
      scheduledDelay = delay;
    }
  }

  private void setTimer(PurgeTimer.@Nullable Task<?> next) {
    if (timer != null) {
      timer.cancel();
    }
    timer = next;
  }

  /** Does the timer's work. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A lost tick only delays.
  public void onTick() {
    tick++;
    intrude(
        () -> {
          chunks.reclaim(Tenant.Need.TIME);
          release(chunk -> isOverdue(chunk.lastFreeTick) || isUnwanted(chunk), Long.MAX_VALUE);
          purgeHoles(chunk -> isOverdue(Math.min(chunk.lastBusyTick(tick), chunk.lastFreeTick)));
        });
  }

  /** Runs work on a thread that is not a caller, if that may touch the heap's memory. */
  void intrude(Runnable work) {
    try {
      if (!hasConfinedMemory) {
        work.run();
      }
    } catch (IllegalStateException e) {
      if (!chunks.closed) {
        throw e;
      }
    }
  }

  /** Gives back all that can go, and returns by how much the reserved bytes fell. */
  public long trim() {
    long before = releasedBytes();
    chunks.reclaim(Tenant.Need.TRIM);
    release(chunk -> true, Long.MAX_VALUE);
    purgeHoles(chunk -> true);
    return releasedBytes() - before;
  }

  private long releasedBytes() {
    synchronized (chunks) {
      chunks.enter();
      return chunks.budget.releasedBytes;
    }
  }

  /** Releases the empty chunks that are not to wait for the purge delay. No lock is held. */
  public void releaseUnwanted() {
    if (hasUnwanted) {
      hasUnwanted = false;
      release(this::isUnwanted, Long.MAX_VALUE);
    }
  }

  /** Has {@link #releaseUnwanted} look again. */
  void noteMaybeUnwanted() {
    hasUnwanted = true;
  }

  private boolean isUnwanted(HeldChunk chunk) {
    synchronized (chunks) {
      HeapConfig config = chunks.config();
      return chunks.closed
          || chunk.inDoubt
          || config.purgeDelay().isZero()
          || chunks.budget.reserved > config.maxSize()
          || !chunk.source.equals(chunks.calls.source())
          || (chunk.large && config.largeBlocks() == HeapConfig.LargeBlocks.DIRECT);
    }
  }

  boolean mayRelease(HeldChunk chunk) {
    synchronized (chunks) {
      return chunk.occupied == 0
          && chunk.pins == 0
          && !chunk.away
          // Close empties chunks whose blocks are in use. A reader must throw, and never see zeros.
          && (chunks.closed
              ? chunk.lifetime == null || !chunk.lifetime.isAlive()
              : !(chunks.budget.frozen || chunk.permanent));
    }
  }

  /**
   * Releases empty chunks in place of one that is about to come, or growing requests would pile
   * them up. But a program that swings between sizes would then fault its pages in at every swing.
   * So once the heap has been turned over twice, empty chunks stay, up to twice what was ever in
   * use.
   */
  void releaseForGrowth(long wanted) {
    synchronized (chunks) {
      long empty = 0;
      for (HeldChunk chunk = chunks.firstEmpty; chunk != null; chunk = chunk.nextEmpty) {
        empty += chunk.size();
      }
      peakInUse = Math.max(peakInUse, chunks.budget.reserved - empty + wanted);
      if (empty == 0 || (releasedForGrowth > 2 * peakInUse && empty <= 2 * peakInUse)) {
        return;
      }
      releasedForGrowth += Math.min(empty, wanted);
    }
    release(_ -> true, wanted);
  }

  /** Releases the empty chunks that match, oldest first, until they add up to {@code enough}. */
  void release(Predicate<HeldChunk> which, long enough) {
    List<HeldChunk> empties = new ArrayList<>();
    synchronized (chunks) {
      chunks.mend();
      for (HeldChunk chunk = chunks.firstEmpty; chunk != null; chunk = chunk.nextEmpty) {
        if (mayRelease(chunk)) {
          empties.add(chunk);
        }
      }
    }
    long bytes = 0;
    for (int i = empties.size() - 1; i >= 0 && bytes < enough; i--) {
      if (which.test(empties.get(i)) && new Release(chunks, empties.get(i)).run()) {
        bytes += empties.get(i).size();
      }
    }
  }

  private void purgeHoles(Predicate<HeldChunk> which) {
    List<HeldChunk> candidates;
    synchronized (chunks) {
      chunks.enter();
      candidates =
          chunks.held.stream()
              .filter(
                  chunk ->
                      which.test(chunk)
                          && chunk.hasFreshHoles
                          && !chunk.permanent
                          && chunk.occupied > 0)
              .toList();
    }
    for (HeldChunk chunk : candidates) {
      HolePurge purge = new HolePurge(chunks, chunk, chunk.start());
      while (purge.run()) {
        purge = new HolePurge(chunks, chunk, purge.end());
      }
    }
    releaseUnwanted();
  }

  /** Releases all of a closed heap. What cannot go now is offered again later. No lock is held. */
  public void releaseAll() {
    boolean sourceAnswers = chunks.awaitErrands(() -> false);
    boolean done = false;
    try {
      done = releaseTheRest();
      if (!done && sourceAnswers) {
        // A tick that was under way may have taken a chunk to the source meanwhile.
        chunks.awaitErrands(() -> false);
      }
    } finally {
      synchronized (chunks) {
        // The action holds this purger, which nothing else may.
        setTimer(done ? null : PurgeTimer.every(RETRY_PERIOD, this, _ -> retryRelease()));
      }
    }
  }

  private void retryRelease() {
    if (releaseTheRest()) {
      synchronized (chunks) {
        setTimer(null);
      }
    }
  }

  private boolean releaseTheRest() {
    boolean ended = chunks.calls.endScope();
    release(chunk -> true, Long.MAX_VALUE);
    ended = ended && !chunks.hasErrands();
    if (ended) {
      chunks.calls.unmap();
    }
    synchronized (chunks) {
      return ended && chunks.held.isEmpty();
    }
  }
}
