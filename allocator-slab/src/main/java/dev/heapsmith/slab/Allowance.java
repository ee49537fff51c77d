package dev.heapsmith.slab;

/**
 * How many bytes of empty pages the depot keeps even though the heap must grow. It starts at none,
 * and rises with each page that was dissolved only to be carved again. So a program that swings
 * between sizes settles on pages for each, and stops making garbage.
 */
final class Allowance {
  private final long[] dissolvedBytes = new long[SizeClasses.COUNT];
  private long bytes;
  private volatile long maxBytes;

  void setMaxBytes(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  long bytes() {
    return Math.min(bytes, maxBytes);
  }

  void noteDissolvedForRoom(SlabPage page) {
    dissolvedBytes[page.sizeClass] += page.bytes();
  }

  void noteCarved(SlabPage page) {
    long again = Math.min(page.bytes(), dissolvedBytes[page.sizeClass]);
    dissolvedBytes[page.sizeClass] -= again;
    bytes = bytes() + again;
  }

  /** Takes note of a page that nobody wanted for a whole purge delay. */
  void noteUnwanted(SlabPage page) {
    bytes = Math.max(0, bytes() - page.bytes());
  }
}
