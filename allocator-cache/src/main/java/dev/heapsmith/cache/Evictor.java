package dev.heapsmith.cache;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.handles.store.Store;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;

/** Takes entries out when the heap refuses a request. */
final class Evictor {
  // A refusal costs more than a put, so a cache of many entries evicts several for each.
  private static final int ENTRIES_PER_EVICTION = 512;
  private static final int MOST_EVICTED_AT_ONCE = 256;
  private static final int SHARE_OF_A_SHARD = 32;

  /** Other threads may have emptied the cache since a request was refused. */
  private static final int LEAST_TRIES = 100;

  private final Contents contents;
  private final Index index;
  private final Store store;

  Evictor(Contents contents) {
    this.contents = contents;
    index = contents.index;
    store = contents.store;
  }

  /** The heap's error handler. */
  HeapErrorHandler.Action onFailure(AllocationFailure failure) {
    if (failure.reason() == AllocationFailure.Reason.TOO_LARGE || isBeyondTheSource(failure)) {
      return HeapErrorHandler.Action.THROW;
    }
    contents.isFull = true;
    if (evictBatch()) {
      return HeapErrorHandler.Action.TRY_AGAIN;
    }
    if (store.blocks().usage().blocks() > index.shards() + contents.pins.entries()) {
      // Other puts hold the memory, and their entries can be evicted once they are written.
      contents.awaitEntry();
      return HeapErrorHandler.Action.TRY_AGAIN;
    }
    return failure.attempt() < LEAST_TRIES
        ? HeapErrorHandler.Action.TRY_AGAIN
        : HeapErrorHandler.Action.THROW;
  }

  /** Tells whether a source has run out, as a full disk has, with less than is asked for. */
  private boolean isBeyondTheSource(AllocationFailure failure) {
    if (failure.reason() != AllocationFailure.Reason.SOURCE) {
      return false;
    }
    long most = store.heap().stats().peakReservedBytes();
    // In a file that is well used, it may be only the chunks' places that are in the way.
    return failure.size() > most && most + 2 * failure.size() < store.heap().config().maxSize();
  }

  /** Evicts an entry, or a few of many. Returns false if there was none. */
  boolean evictBatch() {
    int wanted = Math.clamp(contents.size.sum() / ENTRIES_PER_EVICTION, 1, MOST_EVICTED_AT_ONCE);
    int evicted = 0;
    while (evicted < wanted) {
      long[] victims = unlinkVictims(wanted - evicted);
      if (victims.length == 0) {
        break;
      }
      contents.size.add(-victims.length);
      contents.evictions.add(victims.length);
      evicted += victims.length;
      // A free misses the processor's cache, and ends in a fence. These misses overlap.
      for (long victim : victims) {
        store.sizeIfLive(victim);
      }
      for (long victim : victims) {
        contents.pins.release(victim);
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
        Arrays.setAll(victims, _ -> contents.unlink(shard, shard.chooseVictim()));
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
}
