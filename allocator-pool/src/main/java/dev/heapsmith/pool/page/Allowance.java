package dev.heapsmith.pool.page;

/**
 * How many bytes of empty pages the depot keeps even though the heap must grow. It starts at none,
 * and once the heap has been turned over a few times, rises with each page that was dissolved only
 * to be carved again. So a program that swings between sizes settles on pages for each, and stops
 * making garbage.
 */
final class Allowance {
  private static final int TURNOVERS = 3;

  private final long[] dissolvedBytes;
  private long allDissolvedBytes;
  private long bytes;
  private volatile long maxBytes;

  Allowance(int sizeClasses) {
    dissolvedBytes = new long[sizeClasses];
  }

  void setMaxBytes(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  long bytes() {
    return Math.min(bytes, maxBytes);
  }

  void noteDissolvedForRoom(SlotPage page) {
    dissolvedBytes[page.sizeClass] += page.bytes();
    allDissolvedBytes += page.bytes();
  }

  void noteCarved(SlotPage page, long reservedBytes) {
    long again = Math.min(page.bytes(), dissolvedBytes[page.sizeClass]);
    dissolvedBytes[page.sizeClass] -= again;
    bytes = bytes() + (allDissolvedBytes > TURNOVERS * reservedBytes ? again : 0);
  }

  /** Takes note of a page that nobody wanted for a whole purge delay. */
  void noteUnwanted(SlotPage page) {
    bytes = Math.max(0, bytes() - page.bytes());
  }
}
