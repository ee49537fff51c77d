package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.lang.foreign.MemorySegment;

/** Fills blocks with bytes that tell whose they are. */
public final class Contents {
  private Contents() {}

  /** Fills a segment with a pattern that depends on a seed and on the offset. */
  public static void fill(MemorySegment block, long seed) {
    for (long offset = 0; offset < block.byteSize(); offset++) {
      block.set(JAVA_BYTE, offset, at(seed, offset));
    }
  }

  /** Fails unless a segment is still as {@link #fill} left it, or is a prefix of that. */
  public static void check(MemorySegment block, long seed) {
    for (long offset = 0; offset < block.byteSize(); offset++) {
      if (block.get(JAVA_BYTE, offset) != at(seed, offset)) {
        throw new AssertionError("byte " + offset + " of " + block + " has changed");
      }
    }
  }

  private static byte at(long seed, long offset) {
    return (byte) (((seed * 0x9E3779B97F4A7C15L + offset) * 0xD6E8FEB86659FD93L) >>> 56);
  }
}
