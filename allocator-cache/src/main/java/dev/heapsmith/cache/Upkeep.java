package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.core.sync.Waiting;
import dev.heapsmith.handles.store.Store;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;

/** Takes entries out that nobody has asked to remove: for room, for age, and for a lower limit. */
final class Upkeep {
  /** With ticks as below, expiry costs a few percent of a processor at most. */
  private static final int SHARDS_SWEPT_PER_TICK = 128;

  private static final Duration TICK = Duration.ofMillis(250);

  /**
   * A lowered limit is met with this fraction of it free, or if that fails with up to a quarter.
   */
  private static final int FIRST_SPARE_DIVISOR = 32;

  // A refusal costs more than a put, so a cache of many entries evicts several for each.
  private static final int ENTRIES_PER_EVICTION = 512;
  private static final int MOST_EVICTED_AT_ONCE = 256;
  private static final int SHARE_OF_A_SHARD = 32;

  final LongAdder evictions = new LongAdder();

  private final Entries entries;
  private final Index index;
  private final Store store;

  private final PurgeTimer.Task<Upkeep> timer;
  private volatile long limitMet;

  /** The timer's own. */
  private long nextToSweep;

  @SuppressWarnings("this-escape")
  Upkeep(Entries entries) {
    this.entries = entries;
    index = entries.index;
    store = entries.store;
    timer = PurgeTimer.every(TICK, this, Upkeep::onTick);
  }

  /** The heap's error handler. */
  HeapErrorHandler.Action onFailure(AllocationFailure failure) {
    if (failure.reason() == AllocationFailure.Reason.TOO_LARGE) {
      return HeapErrorHandler.Action.THROW;
    } else if (evict(batch())) {
      return HeapErrorHandler.Action.TRY_AGAIN;
    }
    // Other puts may hold the memory, and their entries can be evicted once they are written.
    Waiting.pause(failure.attempt());
    return store.blocks().usage().blocks() > index.shards() + entries.pins.entries()
        ? HeapErrorHandler.Action.TRY_AGAIN
        : HeapErrorHandler.Action.THROW;
  }

  private int batch() {
    return Math.clamp(entries.size.sum() / ENTRIES_PER_EVICTION, 1, MOST_EVICTED_AT_ONCE);
  }

  /** Evicts about so many entries. Returns false if there was none. */
  private boolean evict(int wanted) {
    int evicted = 0;
    for (long[] victims; evicted < wanted && (victims = unlinkVictims(wanted)).length > 0; ) {
      entries.size.add(-victims.length);
      evictions.add(victims.length);
      evicted += victims.length;
      // A free misses the processor's cache, and ends in a fence. These misses overlap.
      for (long victim : victims) {
        store.sizeIfLive(victim);
      }
      for (long victim : victims) {
        entries.pins.release(victim);
      }
    }
    return evicted > 0;
  }

  /** Takes a few entries from the fuller of two shards, which keeps all about as full. */
  private long[] unlinkVictims(int most) {
    long one = ThreadLocalRandom.current().nextLong();
    long other = ThreadLocalRandom.current().nextLong();
    long hash = density(one) >= density(other) ? one : other;
    for (int wraps = 0; wraps < 2; wraps += hash == 0 ? 1 : 0) {
      Shard shard = index.lock(hash);
      try {
        long[] victims = new long[Math.min(most, Math.ceilDiv(shard.count(), SHARE_OF_A_SHARD))];
        Arrays.setAll(victims, _ -> entries.unlink(shard, shard.chooseVictim()));
        if (victims.length > 0) {
          return victims;
        }
        hash = shard.end();
      } finally {
        index.unlock(shard);
      }
    }
    return new long[0];
  }

  private long density(long hash) {
    Shard shard = index.shardOf(hash);
    return (long) shard.count() << shard.depth;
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
          shard.slot(position) == 0 ? Entry.NEVER : entries.entryIn(shard, position).deadline();
      if (deadline <= now) {
        entries.expire(shard, position);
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
      // The limit may have been lowered through the heap, as JMX does.
      if (limitMet != store.heap().config().maxSize()) {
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
    long now = entries.clock.millis();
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
  void meetLimit() {
    Heap heap = store.heap();
    long limit = heap.config().maxSize();
    limitMet = limit;
    for (int divisor = FIRST_SPARE_DIVISOR;
        divisor >= 4 && heap.stats().reservedBytes() > limit;
        divisor /= 2) {
      boolean hasMore = true;
      while (hasMore && store.blocks().usage().bytes() > limit - limit / divisor) {
        hasMore = evict(batch());
      }
      entries.compactor.compact();
    }
  }
}
