package dev.heapsmith.core.tagged;

/**
 * Numbers the sizes in narrow bands: one for each size below 1 KiB, and then 32 to each doubling.
 */
public final class SizeBands {
  /** The bands of one doubling are told apart by this many bits. */
  public static final int BITS = 5;

  private static final int GRANULE_BITS = 4;

  /** Enough for any size plus any alignment. */
  public static final int COUNT = (Long.SIZE - GRANULE_BITS - BITS) << BITS;

  private SizeBands() {}

  /** Returns the band of a multiple of 16. */
  public static int of(long size) {
    long granules = size >>> GRANULE_BITS;
    int shift = Math.max(0, 63 - Long.numberOfLeadingZeros(granules) - BITS);
    return (shift << BITS) + (int) (granules >>> shift);
  }

  /** Returns the smallest size of a band. */
  public static long floor(int band) {
    int shift = Math.max(0, (band >> BITS) - 1);
    return (long) (band - (shift << BITS)) << (shift + GRANULE_BITS);
  }
}
