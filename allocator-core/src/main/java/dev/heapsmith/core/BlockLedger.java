package dev.heapsmith.core;

import java.util.Arrays;

/**
 * Where a chunk's occupied blocks begin and end. It lives on the Java heap, where no stray write
 * reaches it, so it alone decides what is a block. It is also why live blocks need no header.
 *
 * <pre>
 * granule   0 1 2 3 4 5 6 7     blocks: 0 to 2, and 5 alone
 * first     1 . . . . 1 . .
 * last      . . 1 . . 1 . .
 * </pre>
 *
 * <p>Each 64 KiB has a leaf, made when first needed: 64 pairs of (first, last) words, a pair of
 * zeros, then a word that tells which pairs are not zero. Every query takes a bounded number of
 * steps.
 */
final class BlockLedger {
  private static final int GRANULE_SHIFT = 4;
  private static final int LEAF_SHIFT = 12;
  private static final int FIRST = 0;
  private static final int LAST = 1;
  private static final int SUMMARY = 130;
  private static final long[] EMPTY_LEAF = new long[SUMMARY + 1];

  private final long start;
  private final long granules;
  private final long[][] leaves;
  private final SummaryBitmap markedLeaves;

  BlockLedger(long start, long size) {
    this.start = start;
    granules = size >> GRANULE_SHIFT;
    // One more than needed, so that the chunk's end can be asked about.
    leaves = new long[(int) (granules >> LEAF_SHIFT) + 1][];
    Arrays.fill(leaves, EMPTY_LEAF);
    markedLeaves = new SummaryBitmap(leaves.length);
  }

  void add(long address, long size) {
    long first = granule(address);
    long last = granule(address + size) - 1;
    // Both leaves first: if the Java heap is full, no half of a block is recorded.
    long[] firstLeaf = writableLeaf(first);
    long[] lastLeaf = writableLeaf(last);
    mark(firstLeaf, first, FIRST);
    mark(lastLeaf, last, LAST);
  }

  void remove(long address, long size) {
    unmark(granule(address), FIRST);
    unmark(granule(address + size) - 1, LAST);
  }

  void resize(long address, long oldSize, long size) {
    long last = granule(address + size) - 1;
    long[] leaf = writableLeaf(last);
    unmark(granule(address + oldSize) - 1, LAST);
    mark(leaf, last, LAST);
  }

  boolean startsAt(long address) {
    return address % Alignments.GRANULE == 0 && isMarked(granule(address), FIRST);
  }

  boolean endsAt(long boundary) {
    return isMarked(granule(boundary) - 1, LAST);
  }

  /** Returns the size of the block that starts at an address. */
  long sizeAt(long address) {
    long first = granule(address);
    long near = window(first, LAST);
    long last = near != 0 ? first + Long.numberOfTrailingZeros(near) : nextMark(first + 1);
    return (last - first + 1) << GRANULE_SHIFT;
  }

  /** Returns how many free bytes follow an address: 0 if it is in a block, or at the end. */
  long gapAt(long address) {
    long from = granule(address);
    long near = window(from, FIRST) | window(from, LAST);
    long next = near != 0 ? from + Long.numberOfTrailingZeros(near) : nextMark(from);
    return next == granules || isMarked(next, FIRST) ? (next - from) << GRANULE_SHIFT : 0;
  }

  private long granule(long address) {
    return (address - start) >> GRANULE_SHIFT;
  }

  private static int pair(long granule) {
    return (int) (granule >> 6) & 63;
  }

  private boolean isMarked(long granule, int kind) {
    return (leaves[(int) (granule >> LEAF_SHIFT)][2 * pair(granule) + kind] & (1L << granule)) != 0;
  }

  /** Returns the next 64 marks of a leaf, without a branch on whether they span two words. */
  private long window(long from, int kind) {
    long[] leaf = leaves[(int) (from >> LEAF_SHIFT)];
    int word = 2 * pair(from) + kind;
    return leaf[word] >>> from | leaf[word + 2] << 1 << ~from;
  }

  @SuppressWarnings("ReferenceEquality")
  private long[] writableLeaf(long granule) {
    int index = (int) (granule >> LEAF_SHIFT);
    if (leaves[index] == EMPTY_LEAF) {
      leaves[index] = new long[SUMMARY + 1];
    }
    return leaves[index];
  }

  private void mark(long[] leaf, long granule, int kind) {
    if (leaf[SUMMARY] == 0) {
      markedLeaves.add((int) (granule >> LEAF_SHIFT));
    }
    leaf[SUMMARY] |= 1L << pair(granule);
    leaf[2 * pair(granule) + kind] |= 1L << granule;
  }

  private void unmark(long granule, int kind) {
    long[] leaf = leaves[(int) (granule >> LEAF_SHIFT)];
    int pair = pair(granule);
    leaf[2 * pair + kind] &= ~(1L << granule);
    // A count of 64 zeros says that the pair is empty. A branch here would be mispredicted.
    leaf[SUMMARY] &= ~((long) (Long.numberOfTrailingZeros(marks(leaf, pair)) >> 6) << pair);
    if (leaf[SUMMARY] == 0) {
      markedLeaves.remove((int) (granule >> LEAF_SHIFT));
    }
  }

  private static long marks(long[] leaf, int pair) {
    return leaf[2 * pair + FIRST] | leaf[2 * pair + LAST];
  }

  /** Returns the first granule from {@code from} up with either mark, or the count of granules. */
  private long nextMark(long from) {
    int index = (int) (from >> LEAF_SHIFT);
    int pair = pair(from);
    long[] leaf = leaves[index];
    long bits = marks(leaf, pair) & (-1L << from);
    if (bits == 0) {
      long pairs = leaf[SUMMARY] & (-2L << pair);
      if (pairs == 0) {
        index = markedLeaves.next(index + 1);
        if (index < 0) {
          return granules;
        }
        leaf = leaves[index];
        pairs = leaf[SUMMARY];
      }
      pair = Long.numberOfTrailingZeros(pairs);
      bits = marks(leaf, pair);
    }
    return ((long) index << LEAF_SHIFT) + (pair << 6) + Long.numberOfTrailingZeros(bits);
  }
}
