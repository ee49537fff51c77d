package dev.heapsmith.slab;

import dev.heapsmith.core.Chunk;

/** What the depot and the caches need of the TLSF heap beneath them. */
interface Ground {
  void lock();

  /** May call the source, if a page was vacated. So no cache is held when one is. */
  void unlock();

  void checkOpen();

  void checkNotWalking();

  // The rest need the lock.

  /** Returns the start of room for a page, or 0. */
  long occupy(long bytes, boolean thoroughly);

  Chunk chunkOf(long address);

  void vacate(long start, long bytes, boolean overdue);

  /** Notes that slots of a chunk fell free, and returns the tick that their delay runs from. */
  long noteFreed(Chunk chunk, boolean overdue);

  boolean isOverdue(long since);

  void samplePeak();
}
