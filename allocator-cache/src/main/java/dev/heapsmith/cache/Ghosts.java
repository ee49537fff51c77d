package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_CHAR_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * A shard's record of evicted keys, which lies behind its slots. A key that is put again while its
 * ghost lasts gets its history back, and counts as a read that came too late.
 *
 * <pre>
 * fingerprint: 10 | history: 6     or 0
 * </pre>
 */
final class Ghosts {
  static final int COUNT = Shard.SLOTS / 2;
  static final int BYTES = COUNT * Character.BYTES;

  /** What {@link #take} returns for a key with no ghost. */
  static final int NONE = -1;

  private static final int FINGERPRINTS = (1 << Character.SIZE) / History.COUNT;

  private Ghosts() {}

  /** Returns where a hash's ghost lies in a shard's memory. */
  static long offsetOf(long hash) {
    return Shard.SLOT_BYTES + (hash & (COUNT - 1)) * Character.BYTES;
  }

  private static int fingerprintOf(long hash) {
    return Math.max(1, (int) (hash >>> Links.TAG_BITS) & (FINGERPRINTS - 1));
  }

  /** Leaves a ghost. It overwrites that of any other key with the same offset. */
  static void add(MemorySegment shard, long hash, int history) {
    shard.set(
        JAVA_CHAR_UNALIGNED,
        offsetOf(hash),
        (char) (fingerprintOf(hash) * History.COUNT + history));
  }

  /** Removes a hash's ghost, and returns its history or {@link #NONE}. */
  static int take(MemorySegment shard, long hash) {
    char ghost = shard.get(JAVA_CHAR_UNALIGNED, offsetOf(hash));
    if (ghost / History.COUNT != fingerprintOf(hash)) {
      return NONE;
    }
    shard.set(JAVA_CHAR_UNALIGNED, offsetOf(hash), (char) 0);
    return ghost % History.COUNT;
  }

  /** Ages the ghosts that correspond to a range of slots, and counts their exposure. */
  static void age(MemorySegment shard, int from, int to, int firstAgeKept, HitDensity policy) {
    for (int place = from * COUNT / Shard.SLOTS; place < to * COUNT / Shard.SLOTS; place++) {
      char ghost = shard.get(JAVA_CHAR_UNALIGNED, offsetOf(place));
      if (ghost != 0) {
        int aged = History.aged(ghost, firstAgeKept);
        shard.set(JAVA_CHAR_UNALIGNED, offsetOf(place), (char) aged);
        policy.countExposure(aged % History.COUNT);
      }
    }
  }
}
