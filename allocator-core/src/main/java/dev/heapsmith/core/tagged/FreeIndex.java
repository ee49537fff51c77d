package dev.heapsmith.core.tagged;

import java.util.function.IntConsumer;

/**
 * Chooses among free blocks. It owns their links, and no range changes while its block is in it.
 */
public interface FreeIndex {
  /** Adds a block. */
  void add(int block);

  /** Removes a block that was added. */
  void remove(int block);

  /** Returns a block in which a request fits, or {@link FreeBlocks#NONE}. It stays in the index. */
  int find(long size, long alignment);

  /** Like {@link #find}, but misses no block that fits. */
  default int findThoroughly(long size, long alignment) {
    return find(size, alignment);
  }

  /**
   * Returns the size of the largest block, or 0. Among very many blocks it may be up to 3% too low.
   */
  long largest();

  /** Shows every block that {@link #find} could reach. */
  void forEach(IntConsumer action);
}
