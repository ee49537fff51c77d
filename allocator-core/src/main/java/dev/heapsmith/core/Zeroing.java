package dev.heapsmith.core;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/** Clears blocks. */
final class Zeroing {
  /** The JVM copies with wide, masked stores, but fills a word at a time. */
  private static final byte[] ZEROS = new byte[4096];

  private Zeroing() {}

  static void clear(MemorySegment block) {
    if (block.byteSize() <= ZEROS.length) {
      MemorySegment.copy(ZEROS, 0, block, JAVA_BYTE, 0, (int) block.byteSize());
    } else {
      block.fill((byte) 0);
    }
  }
}
