package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;

/**
 * Reads that only start a cache miss early, so that it overlaps another. A call on a large cache is
 * little else than such misses, and Java has no instruction for this.
 */
final class Prefetch {
  /** Only there so that the compiler keeps the reads. */
  @SuppressWarnings("UnusedVariable")
  private static int coincidences;

  private static final int SELDOM = 0x9E3779B9;
  private static final int LINE = 64;
  private static final int SMALLEST_PAGE = 4096;

  private Prefetch() {}

  static void at(MemorySegment memory, long offset) {
    if (memory.get(JAVA_INT_UNALIGNED, offset & -Integer.BYTES) == SELDOM) {
      coincidences++;
    }
  }

  /** Fetches the two lines after a block's first, within its page, which is sure to be mapped. */
  static void after(MemorySegment memory, long address) {
    long last =
        Math.min(
            memory.byteSize() - Integer.BYTES, (address | (SMALLEST_PAGE - 1)) - memory.address());
    at(memory, Math.min(last, address - memory.address() + LINE));
    at(memory, Math.min(last, address - memory.address() + 2 * LINE));
  }
}
