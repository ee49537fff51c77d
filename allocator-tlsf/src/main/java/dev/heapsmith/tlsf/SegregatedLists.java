package dev.heapsmith.tlsf;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.tagged.FreeBlocks;
import dev.heapsmith.core.tagged.FreeIndex;
import dev.heapsmith.core.tagged.SizeBands;
import java.util.function.IntConsumer;

/** A free list for each narrow range of sizes, and two levels of bitmaps over the lists. */
final class SegregatedLists implements FreeIndex {
  private static final int NONE = FreeBlocks.NONE;
  private static final int COLUMN_BITS = SizeBands.BITS;
  private static final int COLUMNS = 1 << COLUMN_BITS;

  /** The first two rows have one size per list. */
  private static final int EXACT_LISTS = 2 * COLUMNS;

  /** How many blocks of a request's own list are tried before a larger one is split. */
  private static final int OWN_LIST_TRIES = 2;

  private final FreeBlocks blocks;

  // heads[list] != NONE  <=>  its column's bit is set in columns[row]
  // columns[row] != 0    <=>  its bit is set in rows
  private final int[] heads = new int[SizeBands.COUNT];
  private final int[] columns = new int[SizeBands.COUNT / COLUMNS];
  private long rows;

  SegregatedLists(FreeBlocks blocks) {
    this.blocks = blocks;
  }

  @Override
  public void add(int block) {
    int list = SizeBands.of(blocks.size(block));
    heads[list] = blocks.push(heads[list], block);
    columns[list >> COLUMN_BITS] |= 1 << list;
    rows |= 1L << (list >> COLUMN_BITS);
  }

  @Override
  public void remove(int block) {
    int list = SizeBands.of(blocks.size(block));
    heads[list] = blocks.unlink(heads[list], block);
    // A count of 32 zeros says "empty". Branches here would be mispredicted half of the time.
    int row = list >> COLUMN_BITS;
    columns[row] &= ~(Integer.numberOfTrailingZeros(heads[list]) >> 5 << list);
    rows &= ~((long) (Integer.numberOfTrailingZeros(columns[row]) >> 5) << row);
  }

  @Override
  public int find(long size, long alignment) {
    int own = SizeBands.of(size);
    if (alignment == Alignments.GRANULE && own < EXACT_LISTS) {
      return headOf(firstListFrom(own));
    }
    // The textbook skips the request's own list, and so splits a larger block beside an exact fit.
    int block = headOf(firstListFrom(own));
    for (int i = 0; i < OWN_LIST_TRIES && block != NONE; i++, block = blocks.next(block)) {
      if (blocks.fits(block, size, alignment)) {
        return block;
      }
    }
    // Every block of a list above this one's fits, wherever it lies.
    return headOf(firstListFrom(SizeBands.of(size + alignment - 2 * Alignments.GRANULE) + 1));
  }

  private int headOf(int list) {
    return list < 0 ? NONE : heads[list];
  }

  @Override
  public int findThoroughly(long size, long alignment) {
    int block = find(size, alignment);
    for (int list = firstListFrom(SizeBands.of(size));
        block == NONE && list >= 0;
        list = firstListFrom(list + 1)) {
      block = blocks.firstFit(heads[list], size, alignment);
    }
    return block;
  }

  /** Returns the first list from this one up that is not empty, or -1. */
  private int firstListFrom(int list) {
    int row = list >> COLUMN_BITS;
    int inRow = columns[row] & (-1 << list);
    if (inRow == 0) {
      long above = rows & (-2L << row);
      if (above == 0) {
        return -1;
      }
      row = Long.numberOfTrailingZeros(above);
      inRow = columns[row];
    }
    return (row << COLUMN_BITS) + Integer.numberOfTrailingZeros(inRow);
  }

  @Override
  public long largest() {
    if (rows == 0) {
      return 0;
    }
    int row = 63 - Long.numberOfLeadingZeros(rows);
    int head = heads[(row << COLUMN_BITS) + 31 - Integer.numberOfLeadingZeros(columns[row])];
    return row < 2 ? blocks.size(head) : blocks.largest(head);
  }

  @Override
  public void forEach(IntConsumer action) {
    for (int list = firstListFrom(0); list >= 0; list = firstListFrom(list + 1)) {
      for (int block = heads[list]; block != NONE; block = blocks.next(block)) {
        action.accept(block);
      }
    }
  }
}
