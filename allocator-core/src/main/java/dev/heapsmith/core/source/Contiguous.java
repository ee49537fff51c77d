package dev.heapsmith.core.source;

import dev.heapsmith.MemorySource;

/**
 * A source that deals out one stretch of addresses, as a region or a file does. To have room for a
 * large chunk, it needs not just enough bytes back, but chunks that are neighbours.
 */
public interface Contiguous extends MemorySource {
  /**
   * Returns where the free addresses below a chunk's start begin; that start, if there are none.
   */
  long freeBelow(long start);

  /** Returns where the free addresses above a chunk's end stop; that end, if there are none. */
  long freeAbove(long end);

  /**
   * Prepares to deal out some more bytes, and returns the address below which it is sure to deal
   * out whatever is free.
   */
  long prepareFor(long bytes);
}
