package dev.heapsmith.core;

/** The free blocks of a heap's attached chunks, and the largest request that they could serve. */
public record FreeSpace(long blocks, long bytes, long largest) {
  static final FreeSpace NONE = new FreeSpace(0, 0, 0);
}
