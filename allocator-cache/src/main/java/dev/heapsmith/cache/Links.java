package dev.heapsmith.cache;

/**
 * What a shard's slot holds: the link to an entry, or 0.
 *
 * <pre>
 * tag: 14 | history: 6 | address / 16: 44
 * </pre>
 *
 * <p>The tag is the low end of the key's hash. {@link History} is what eviction goes by.
 */
final class Links {
  static final int ALIGNMENT = 16;
  static final int TAG_BITS = 14;

  private static final int TAG_SHIFT = Long.SIZE - TAG_BITS;
  private static final int HISTORY_SHIFT = 44;
  private static final long HISTORY = (History.COUNT - 1L) << HISTORY_SHIFT;
  private static final long ADDRESS = (1L << HISTORY_SHIFT) - 1;

  private Links() {}

  static long of(long hash, int history, long address) {
    return withAddress(withHistory(hash << TAG_SHIFT, history), address);
  }

  static long withAddress(long slot, long address) {
    return (slot & ~ADDRESS) | (address / ALIGNMENT);
  }

  static long address(long slot) {
    return (slot & ADDRESS) * ALIGNMENT;
  }

  static long withHistory(long slot, int history) {
    return (slot & ~HISTORY) | (long) history << HISTORY_SHIFT;
  }

  static int history(long slot) {
    return (int) ((slot & HISTORY) >>> HISTORY_SHIFT);
  }

  /** Returns a slot one round later, as {@link History#aged} does. An empty one stays so. */
  static long aged(long slot, long firstAgeKept) {
    long step = (((slot >>> HISTORY_SHIFT) & History.OLDEST) - firstAgeKept) >>> 63;
    return slot + ((step & oneIfInUse(slot)) << HISTORY_SHIFT);
  }

  /** Empty slots come at random, so a branch on them would often be mispredicted. */
  static long oneIfInUse(long slot) {
    return (slot | -slot) >>> 63;
  }

  static int tag(long slot) {
    return (int) (slot >>> TAG_SHIFT);
  }

  static int tagOf(long hash) {
    return (int) hash & ((1 << TAG_BITS) - 1);
  }
}
