package dev.heapsmith.core;

/**
 * Free memory that is taken out of use while the source drops its pages.
 *
 * @param giveBack makes it usable again; runs under the heap's lock
 */
public record Hole(long address, long size, Runnable giveBack) {
  private static final long SMALLEST_PAGE = 4096;

  /** Tells whether a range could hold a whole page of any system. */
  public static boolean isWorthPurging(long address, long size) {
    return Alignments.fits(address, address + size, SMALLEST_PAGE, SMALLEST_PAGE);
  }
}
