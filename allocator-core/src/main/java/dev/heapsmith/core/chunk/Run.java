package dev.heapsmith.core.chunk;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.core.source.Tables;

/**
 * A range of a chunk that is no block, but is cut into blocks by a layer above: a page of slots.
 */
public interface Run {
  /** Runs start at least this far apart. */
  int CELL = 1 << Tables.CELL_SHIFT;

  long start();

  long bytes();

  /** Returns the bytes of the live blocks inside. */
  long liveBytes();

  /** Shows the blocks inside, and whatever is left over. */
  void walk(BlockVisitor visitor);

  /**
   * Takes the next hole from an address up out of use, and notes it in the chunk, if there is one.
   */
  void claimHole(long from);

  /** Undoes {@link #claimHole}. */
  void reopenHole();
}
