package dev.heapsmith.core.source;

import dev.heapsmith.core.Alignments;
import java.util.Arrays;

/** Free addresses, dealt out lowest first. A call that finds the Java heap full changes nothing. */
final class FreeRanges {
  /** Starts and ends in turn, rising. */
  private long[] bounds = new long[8];

  private int length;

  /** Returns the start of an aligned range that is no longer free, or 0. */
  long take(long size, long alignment) {
    for (int i = 0; i < length; i += 2) {
      if (Alignments.fits(bounds[i], bounds[i + 1], size, alignment)) {
        long start = Alignments.up(bounds[i], alignment);
        flip(start, start + size);
        return start;
      }
    }
    return 0;
  }

  /** Takes a given range, if all of it is free. */
  boolean takeAt(long start, long end) {
    int above = boundsUpTo(start);
    boolean free = above % 2 == 1 && end <= bounds[above];
    if (free) {
      flip(start, end);
    }
    return free;
  }

  void give(long start, long end) {
    if (start < end) {
      flip(start, end);
    }
  }

  /** Returns where a range that begins at {@code start} would begin once it is free and merged. */
  long mergedStart(long start) {
    int above = boundsUpTo(start - 1);
    return above % 2 == 1 ? bounds[above - 1] : start;
  }

  /** Returns where a range that ends at {@code end} would end once it is free and merged. */
  long mergedEnd(long end) {
    int above = boundsUpTo(end);
    return above % 2 == 1 ? bounds[above] : end;
  }

  private int boundsUpTo(long address) {
    int found = Arrays.binarySearch(bounds, 0, length, address);
    return found >= 0 ? found + 1 : -found - 1;
  }

  private void flip(long start, long end) {
    if (length + 2 > bounds.length) {
      bounds = Arrays.copyOf(bounds, 2 * bounds.length);
    }
    toggle(start);
    toggle(end);
  }

  private void toggle(long bound) {
    int at = boundsUpTo(bound);
    if (at > 0 && bounds[at - 1] == bound) {
      System.arraycopy(bounds, at, bounds, at - 1, length-- - at);
    } else {
      System.arraycopy(bounds, at, bounds, at + 1, length++ - at);
      bounds[at] = bound;
    }
  }
}
