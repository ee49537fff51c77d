package dev.heapsmith.cache;

/**
 * What a shard's slot holds: the link to an entry, or 0.
 *
 * <pre>
 * tag: 16 | hits: 2 | ON_TRIAL | AGED | address / 16: 44
 * </pre>
 *
 * <p>The tag is the low end of the key's hash.
 */
final class Links {
  static final int ALIGNMENT = 16;
  static final long ONE_HIT = 1L << 46;
  static final long HITS = 3 * ONE_HIT;

  /** Set until the entry has shown that it is wanted. */
  static final long ON_TRIAL = 1L << 45;

  /** Set once eviction has passed over an entry on trial. */
  static final long AGED = 1L << 44;

  private static final long ADDRESS = AGED - 1;
  private static final int TAG_SHIFT = 48;

  private Links() {}

  static long of(long hash, long address) {
    return withAddress(hash << TAG_SHIFT, address);
  }

  static long withAddress(long slot, long address) {
    return (slot & ~ADDRESS) | (address / ALIGNMENT);
  }

  static long address(long slot) {
    return (slot & ADDRESS) * ALIGNMENT;
  }

  static int tag(long slot) {
    return (int) (slot >>> TAG_SHIFT);
  }

  static int tagOf(long hash) {
    return (char) hash;
  }
}
