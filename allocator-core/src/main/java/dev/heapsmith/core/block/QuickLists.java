package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import java.util.Arrays;

/**
 * Small blocks that were freed last, kept whole for the next request of their size. That spares a
 * merge and a split. The lock of {@link Space} guards it.
 */
final class QuickLists {
  private static final int SIZES = 64;
  private static final long LARGEST = SIZES * Alignments.GRANULE;

  private final int depth;
  private final long[] addresses;
  private final int[] counts = new int[SIZES + 1];
  private int blocks;
  private long bytes;

  QuickLists(int depth) {
    this.depth = depth;
    addresses = new long[(SIZES + 1) * depth];
  }

  int blocks() {
    return blocks;
  }

  long bytes() {
    return bytes;
  }

  boolean hasRoomFor(long size) {
    return size <= LARGEST && counts[(int) size / Alignments.GRANULE] < depth;
  }

  void add(long address, long size) {
    int row = (int) size / Alignments.GRANULE;
    addresses[row * depth + counts[row]++] = address;
    blocks++;
    bytes += size;
  }

  /** Returns a block of exactly a size, or 0. */
  long take(long size) {
    int row = (int) size / Alignments.GRANULE;
    if (size > LARGEST || counts[row] == 0) {
      return 0;
    }
    blocks--;
    bytes -= size;
    return addresses[row * depth + --counts[row]];
  }

  /** Returns the size of some block, or 0. */
  long anySize() {
    int row = blocks == 0 ? 0 : SIZES;
    while (row > 0 && counts[row] == 0) {
      row--;
    }
    return (long) row * Alignments.GRANULE;
  }

  void clear() {
    Arrays.fill(counts, 0);
    blocks = 0;
    bytes = 0;
  }
}
