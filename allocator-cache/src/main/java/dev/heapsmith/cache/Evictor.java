package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.LongStream;

/**
 * Takes out the entries that the policy values least. A pinned one would free nothing, and stays.
 */
final class Evictor {
  /** One visit to a shard takes this fraction of its entries at most. */
  private static final int SHARE_OF_A_SHARD = 32;

  private final Contents contents;
  private final Index index;

  Evictor(Contents contents) {
    this.contents = contents;
    index = contents.index;
  }

  /** Evicts until some bytes are freed, or no entry is left. */
  void evict(long bytes) {
    evict(bytes, Long.MAX_VALUE);
  }

  /**
   * Evicts entries of at most {@code largest} bytes. Returns false if it has run out of them first.
   */
  @CanIgnoreReturnValue
  boolean evict(long bytes, long largest) {
    for (long left = bytes, freed; left > 0; left -= freed) {
      freed = evictFromOneShard(left, largest);
      if (freed == 0) {
        return false;
      }
    }
    return true;
  }

  /** Returns the address of each entry whose key and value have more than some bytes. */
  long[] entriesAbove(long size) {
    LongStream.Builder found = LongStream.builder();
    index.forEachLocked(
        shard ->
            Arrays.stream(shard.slots())
                .map(Links::address)
                .filter(address -> contents.entryAt(address).size() > size)
                .forEach(found));
    return found.build().toArray();
  }

  /** It begins with the fuller of two shards, which keeps all about as full. */
  private long evictFromOneShard(long bytes, long largest) {
    long one = ThreadLocalRandom.current().nextLong();
    long other = ThreadLocalRandom.current().nextLong();
    long hash = density(one) >= density(other) ? one : other;
    for (int wraps = 0; wraps < 2; wraps += hash == 0 ? 1 : 0) {
      long freed = index.locked(hash, shard -> evictFrom(shard, bytes, largest));
      if (freed > 0) {
        return freed;
      }
      hash = index.shardOf(hash).end();
    }
    return 0;
  }

  private long density(long hash) {
    Shard shard = index.shardOf(hash);
    return (long) shard.count() << shard.depth;
  }

  /** Evicts a few entries of a locked shard, one at least if it can. Returns their bytes. */
  @CanIgnoreReturnValue
  long evictFrom(Shard shard, long bytes, long largest) {
    long freed = 0;
    for (int left = Math.ceilDiv(shard.count(), SHARE_OF_A_SHARD);
        left > 0 && freed < bytes;
        left--) {
      int position = victim(shard, largest);
      if (position == Shard.ABSENT) {
        break;
      }
      freed += contents.store.sizeIfLive(Links.address(shard.slot(position)));
      contents.evict(shard, position);
    }
    return freed;
  }

  /**
   * Returns the policy's victim, or if that is pinned or too large the next entry that is neither.
   */
  private int victim(Shard shard, long largest) {
    int victim = shard.chooseVictim();
    int position = victim;
    while (shard.slot(position) == 0
        || contents.pins.holds(Links.address(shard.slot(position)))
        || (largest != Long.MAX_VALUE && contents.entryIn(shard, position).size() > largest)) {
      position = Shard.next(position);
      if (position == victim) {
        return Shard.ABSENT;
      }
    }
    return position;
  }
}
