package dev.heapsmith.core;

import java.lang.foreign.MemorySegment;

/** Clears blocks. */
final class Zeroing {
  private Zeroing() {}

  static void clear(MemorySegment block) {
    block.fill((byte) 0);
  }
}
