package dev.heapsmith.cache;

import com.google.common.math.LongMath;

/** Counts hashes by their first bits, to tell which shards an index of them would have to split. */
final class HashCounts {
  /** The node that stands for all hashes. The halves of node n are 2n and 2n + 1. */
  static final int ALL = 1;

  /** So many that the mean of each is a quarter of a shard. None will then need splitting. */
  private final int leaves;

  private final int[] counts;

  HashCounts(long mostHashes) {
    leaves = (int) LongMath.ceilingPowerOfTwo(1 + mostHashes / (Shard.SLOTS / 4));
    counts = new int[2 * leaves];
  }

  /** Returns the lowest hash of a node. */
  static long firstHashOf(int node) {
    return (long) node << Long.numberOfLeadingZeros(node) << 1;
  }

  void add(long hash) {
    // A node that must be split is counted no further, and neither are those above it.
    for (int node = leafOf(hash); node >= ALL && !mustSplit(node); node /= 2) {
      counts[node]++;
    }
  }

  /** Returns how many more shards it would take to add a hash. */
  int splitsFor(long hash) {
    int splits = 0;
    for (int node = leafOf(hash) / 2; node >= ALL && !mustSplit(node); node /= 2) {
      splits += counts[node] == Shard.MOST_ENTRIES ? 1 : 0;
    }
    return splits;
  }

  boolean mustSplit(int node) {
    return node < leaves && counts[node] > Shard.MOST_ENTRIES;
  }

  private int leafOf(long hash) {
    return leaves + Index.placeOf(hash, leaves);
  }
}
