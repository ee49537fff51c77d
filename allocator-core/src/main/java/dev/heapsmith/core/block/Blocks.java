package dev.heapsmith.core.block;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.chunk.Refusal;

/** Makes and frees the blocks in a heap's chunks. No lock is held when a method is called. */
public interface Blocks {
  /** Allocates once, or throws {@link Refusal}. The size may be any from 0 up. */
  long take(long size, long alignment);

  void free(long address);

  long sizeOf(long address);

  /** Returns an alignment that is at least the one which a live block asked for. */
  long alignmentOf(long address);

  /**
   * Resizes a live block without copying, and returns where it is; or 0.
   *
   * @param reluctantly whether a better block cannot be had, so that any will do
   */
  long resize(long address, long size, boolean reluctantly);

  /** Chooses the pages and chunks that {@link #takeBetter} is to empty. */
  void planCompaction();

  /** Returns a new block to which a live one should move, or 0. */
  long takeBetter(long address);

  /** Takes note that a block has inherited a sample of the profiler's. */
  default void noteSampled(long address) {}

  /**
   * Returns the starts and ends, in turn, of the ranges that are cheapest to clear for a request.
   */
  long[] roomFor(long size, long alignment);

  /** Returns the counters of all blocks. */
  Usage usage();

  void describeFreeSpace(HeapStats.Builder stats);

  /** Runs an action while no call can bypass the heap's lock. */
  void exclusively(Runnable action);

  /** Throws {@link HeapCorruptedException} unless the records agree. It runs exclusively. */
  void verify();

  /** Follows a new configuration, which the chunks already have. */
  void configure(HeapConfig config);

  /** Returns the alignment that every block has. */
  long naturalAlignment();

  /** Returns the most that one request can ever get. */
  long blockLimit();
}
