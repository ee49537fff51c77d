package dev.heapsmith.core;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import java.util.function.LongFunction;

/**
 * The extension point: decides which free bytes each request gets. {@link PlacedHeap} does all the
 * rest, and checks each answer against its own record of live blocks.
 *
 * <p>Addresses and sizes are multiples of 16, and alignments are at least 16. Calls come one at a
 * time. Free memory of different chunks must never be merged, even if it touches. If a method
 * throws, the heap drops this placement and builds a new one from its records.
 */
public interface Placement {
  /** Makes empty placements: for a new heap, when an option changes, and after damage. */
  @FunctionalInterface
  interface Factory {
    /** Creates one. {@code chunkAt} returns the chunk that holds a free address. */
    Placement create(HeapConfig config, LongFunction<Chunk> chunkAt);
  }

  /** Adds free bytes: a new chunk, a freed block, or the tail of one that shrank. */
  void give(Chunk chunk, long address, long size);

  /** Removes exactly {@code size} free bytes at an aligned address and returns it, or returns 0. */
  long take(long size, long alignment);

  /**
   * Removes given free bytes: so that a block can grow, a chunk can leave, or pages can be purged.
   * They start at the chunk's start, or right after an occupied block.
   */
  void claim(Chunk chunk, long address, long size);

  /** Returns the largest size that {@link #takeThoroughly} would serve. It must change nothing. */
  long largestFree();

  /** Returns how many free blocks there are. It must change nothing. */
  long freeBlocks();

  /** Like {@link #take}, for a request that fails otherwise; it may search for longer. */
  default long takeThoroughly(long size, long alignment) {
    return take(size, alignment);
  }

  /** Returns the size of the free block at an address from which {@code gap} bytes are free. */
  default long freeBlockSize(Chunk chunk, long address, long gap) {
    return gap;
  }

  /** Merges whatever was left unmerged. */
  default void compact() {}

  /** Throws {@link HeapCorruptedException} if this placement's records disagree. */
  default void verify() {}
}
