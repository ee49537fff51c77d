package dev.heapsmith.pool.page;

import dev.heapsmith.core.block.Space;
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

  private final Space space;
  private long dissolvedBytes;
  private long peakLiveBytes;

  Thrashing(Space space, int sizeClasses) {
    this.space = space;
    lacking = new long[sizeClasses];
  }

  void noteLive(long bytes) {
    peakLiveBytes = Math.max(peakLiveBytes, bytes);
  }

  void noteDissolved(SlotPage page) {
    lacking[page.sizeClass] += page.bytes;
    dissolvedBytes += page.bytes;
  }

  void noteCarved(SlotPage page) {
    lacking[page.sizeClass] = Math.max(0, lacking[page.sizeClass] - page.bytes);
  }

  /**
   * Returns the further bytes with which every class could keep its pages, and starts to count
   * anew; or returns 0 if a heap of some size is not thrashing.
   */
  long takeShortfall(long heapBytes) {
    if (dissolvedBytes <= TURNOVERS * heapBytes) {
      return 0;
    }
    // The idle rule samples the live bytes when room runs out, which may be long before their peak.
    space.setLiveInRuns(peakLiveBytes);
    long shortfall = LongStream.of(lacking).sum();
    Arrays.fill(lacking, 0);
    dissolvedBytes = 0;
    peakLiveBytes = 0;
    return shortfall;
  }
}
