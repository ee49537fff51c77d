package dev.heapsmith.handles.store;

import java.util.NavigableSet;

/** Whoever knows the blocks' addresses, and so can keep their users away while they move. */
public interface Owner {
  /** Moves a live block if it can, and returns where it is then. */
  interface Mover {
    long move(long address);
  }

  /** Tells whether {@link #moveOut} can find out whose a block is. */
  boolean knowsBlocksByAddress();

  /**
   * Has the block at an address moved, unless it is pinned or busy. It may have been freed. Returns
   * true only if it has gone.
   */
  boolean moveOut(long address, Mover mover);

  /** Returns the address of each pinned block. */
  NavigableSet<Long> pinned();

  /** Offers each block that is neither pinned nor busy. Returns whether any has moved. */
  boolean moveAll(Mover mover);
}
