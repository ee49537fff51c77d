package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.handles.store.Store;
import java.time.Duration;

/** Takes entries out that nobody has asked to remove: for age, and for a lower limit. */
final class Upkeep {
  /** With ticks as below, expiry costs a few percent of a processor at most. */
  private static final int SHARDS_SWEPT_PER_TICK = 128;

  private static final Duration TICK = Duration.ofMillis(250);

  /** A lowered limit is met with this share of it in use, or if that fails with less and less. */
  private static final double FIRST_SHARE = 31 / 32.0;

  private final Evictor evictor;

  private final Contents contents;
  private final Index index;
  private final Store store;

  private final PurgeTimer.Task<Upkeep> timer;
  private volatile long limitMet;

  /** The timer's own. */
  private long nextToSweep;

  @SuppressWarnings("this-escape")
  Upkeep(Contents contents, Evictor evictor) {
    this.evictor = evictor;
    this.contents = contents;
    index = contents.index;
    store = contents.store;
    timer = PurgeTimer.every(TICK, this, Upkeep::onTick);
  }

  /** Drops a locked shard's entries that have expired. Returns whether it had to look at them. */
  @CanIgnoreReturnValue
  boolean sweep(Shard shard, long now) {
    if (shard.earliestDeadline > now) {
      return false;
    }
    long earliest = Entry.NEVER;
    for (int position = 0; position < Shard.SLOTS; ) {
      long deadline =
          shard.slot(position) == 0 ? Entry.NEVER : contents.entryIn(shard, position).deadline();
      if (deadline <= now) {
        contents.expire(shard, position);
      } else {
        earliest = Math.min(earliest, deadline);
        position++;
      }
    }
    shard.earliestDeadline = earliest;
    return true;
  }

  private void onTick() {
    contents.isFull = false;
    try {
      sweepSome();
      // The limit may have been lowered through the heap, as JMX does.
      if (limitMet != limit()) {
        meetLimit();
      }
    } catch (IllegalStateException e) {
      if (!store.isClosed()) {
        throw e;
      }
      timer.cancel();
    }
  }

  private void sweepSome() {
    store.checkOpen();
    long now = contents.clock.millis();
    int swept = 0;
    do {
      // With no lock this is a hint, which spares the readers of a shard in which nothing is due.
      Shard shard = index.shardOf(nextToSweep);
      if (shard.earliestDeadline <= now && index.locked(nextToSweep, due -> sweep(due, now))) {
        swept++;
      }
      nextToSweep = shard.end();
    } while (nextToSweep != 0 && swept < SHARDS_SWEPT_PER_TICK);
  }

  /** Evicts and compacts until the heap holds no more than its limit, unless pins prevent that. */
  synchronized void meetLimit() {
    limitMet = limit();
    // Entries are dearer than passes, so none goes while those still give memory back.
    boolean fits = contents.compactor.compactToLimit();
    // Pinned entries hold their chunks, however many others go.
    double least = store.openPins() > 0 ? 0.5 : 0;
    boolean hasMore = true;
    for (double share = FIRST_SHARE; hasMore && !fits && share >= least; share = after(share)) {
      while (hasMore && store.blocks().usage().bytes() > share * limit()) {
        hasMore = evictor.evictBatch();
      }
      fits = contents.compactor.compactToLimit();
    }
  }

  /**
   * Returns the share to try next: one that leaves twice as much free, but is at most an eighth
   * smaller.
   */
  private static double after(double share) {
    return Math.max(2 * share - 1, share * 7 / 8);
  }

  /** Another thread may raise it at any time. */
  private long limit() {
    return store.heap().config().maxSize();
  }
}
