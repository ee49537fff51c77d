package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.handles.store.Store;
import java.time.Duration;

/** The timer's work: it drops expired entries, and goes on with a limit that pins have delayed. */
final class Upkeep {
  /** With ticks as below, expiry costs a few percent of a processor at most. */
  private static final int SHARDS_SWEPT_PER_TICK = 128;

  private static final Duration TICK = Duration.ofMillis(250);

  private final Shrinker shrinker;

  private final Contents contents;
  private final Index index;
  private final Store store;

  private final PurgeTimer.Task<Upkeep> timer;

  /** The timer's own. */
  private long nextToSweep;

  @SuppressWarnings("this-escape")
  Upkeep(Contents contents, Shrinker shrinker) {
    this.shrinker = shrinker;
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

    try {
      sweepSome();
      contents.removals.tell();
      shrinker.retry();
    } catch (IllegalStateException e) {
      if (!store.hasEnded()) {
        throw e;
      }
      timer.cancel();
      // A parent heap closes only the entries' heap, and not that of the index.
      store.heap().close();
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
}
