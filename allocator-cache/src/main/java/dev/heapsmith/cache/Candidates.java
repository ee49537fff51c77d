package dev.heapsmith.cache;

import java.util.Arrays;

/**
 * The entries that the eviction hand has passed in one step, from the lowest rank up. They are
 * copies of slots, so an entry may have been read, moved or removed since.
 */
final class Candidates {
  private static final int END = -1;

  private long[] slots = new long[Shard.SLOTS];

  /** The first hash of each one's shard. */
  private long[] shards = new long[Shard.SLOTS];

  // A linked list for each rank, which sorts in one pass.
  private int[] next = new int[Shard.SLOTS];
  private final int[] firstOfRank = new int[History.COUNT];

  private int count;
  private int lowestRank;

  void clear() {
    count = 0;
    lowestRank = 0;
    Arrays.fill(firstOfRank, END);
  }

  int capacity() {
    return slots.length;
  }

  int count() {
    return count;
  }

  /** Ages a range of a locked shard's slots by one round, and adds their entries. */
  void addAged(Shard shard, int from, int to, long round, HitDensity policy) {
    if (count + to - from > slots.length) {
      slots = Arrays.copyOf(slots, 2 * slots.length);
      shards = Arrays.copyOf(shards, slots.length);
      next = Arrays.copyOf(next, slots.length);
    }
    int end = shard.age(from, to, round, slots, count);
    Arrays.fill(shards, count, end, shard.first);
    byte[] ranks = policy.ranks();
    for (int candidate = count; candidate < end; candidate++) {
      int rank = ranks[Links.history(slots[candidate])];
      next[candidate] = firstOfRank[rank];
      firstOfRank[rank] = candidate;
    }
    count = end;
  }

  boolean hasNext() {
    while (lowestRank < History.COUNT && firstOfRank[lowestRank] == END) {
      lowestRank++;
    }
    return lowestRank < History.COUNT;
  }

  /** Returns a hash in the shard of the next candidate. It follows {@link #hasNext}. */
  long nextShard() {
    return shards[firstOfRank[lowestRank]];
  }

  /** Removes the next candidate, and returns its slot. It follows {@link #hasNext}. */
  long take() {
    int candidate = firstOfRank[lowestRank];
    firstOfRank[lowestRank] = next[candidate];
    return slots[candidate];
  }

  /** Returns the addresses of the first candidates, with 0 for each that is lacking. */
  long[] peek(int most) {
    long[] addresses = new long[most];
    int found = 0;
    for (int rank = lowestRank; rank < History.COUNT && found < most; rank++) {
      for (int at = firstOfRank[rank]; at != END && found < most; at = next[at]) {
        addresses[found++] = Links.address(slots[at]);
      }
    }
    return addresses;
  }
}
