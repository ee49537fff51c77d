package dev.heapsmith.pool.page;

import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * Notices a heap that keeps dissolving the pages of some classes to carve those of others, as it
 * does for a program that repeats itself. The lock of the {@link Depot} guards it.
 */
final class Thrashing {
  /** A program that runs once seldom dissolves more than this many times its heap. */
  private static final int TURNOVERS = 2;

  /** By class: the bytes of pages that were dissolved, and have not been carved again. */
  private final long[] lacking;

  private long dissolvedBytes;

  Thrashing(int sizeClasses) {
    lacking = new long[sizeClasses];
  }

  void noteDissolved(int sizeClass, long bytes) {
    lacking[sizeClass] += bytes;
    dissolvedBytes += bytes;
  }

  void noteCarved(int sizeClass, long bytes) {
    lacking[sizeClass] = Math.max(0, lacking[sizeClass] - bytes);
  }

  /**
   * Returns the further bytes with which every class could keep its pages, and starts to count
   * anew; or returns 0 if a heap of some size is not thrashing.
   */
  long takeShortfall(long heapBytes) {
    if (dissolvedBytes <= TURNOVERS * heapBytes) {
      return 0;
    }

    long shortfall = LongStream.of(lacking).sum();
    clear();
    return shortfall;
  }

  void clear() {
    Arrays.fill(lacking, 0);
    dissolvedBytes = 0;
  }
}
