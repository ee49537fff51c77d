package dev.heapsmith.core;

import java.lang.foreign.MemorySegment;

/** The system calls behind {@link MappedSource}. Addresses and sizes are whole pages. */
interface VirtualMemory {
  long pageSize();

  /** Returns the address of new private pages, or 0. */
  long map(long size);

  /** Returns false if the pages stay mapped. */
  boolean unmap(long address, long size);

  /** Drops the contents of pages, holding the segment's scope open meanwhile. */
  boolean discard(MemorySegment pages);
}
