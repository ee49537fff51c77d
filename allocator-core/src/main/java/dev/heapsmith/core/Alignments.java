package dev.heapsmith.core;

/** Arithmetic on powers of two. */
public final class Alignments {
  /** The alignment of every block of a general heap, and the unit of its size. */
  public static final int GRANULE = 16;

  /**
   * No block or chunk is larger, so that sums of a size, an alignment and an address never wrap.
   */
  public static final long MAX_SIZE = 1L << 46;

  private Alignments() {}

  /** Rounds up to a multiple of a power of two. */
  public static long up(long value, long alignment) {
    return (value + alignment - 1) & -alignment;
  }

  /** Rounds down to a multiple of a power of two. */
  public static long down(long value, long alignment) {
    return value & -alignment;
  }

  /** Tells whether an aligned block of {@code size} fits between {@code start} and {@code end}. */
  public static boolean fits(long start, long end, long size, long alignment) {
    return up(start, alignment) + size <= end;
  }
}
