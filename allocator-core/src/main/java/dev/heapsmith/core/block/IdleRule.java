package dev.heapsmith.core.block;

/**
 * The one rule for idle memory, which is whatever is resident and in no live block: empty chunks,
 * holes, and free slots. Before a heap takes more from its source, it gives back or reuses what is
 * idle beyond a quarter of its live bytes, or 4 MiB. The rest goes after the purge delay.
 */
public final class IdleRule {
  public static final long FLOOR = 4 << 20;

  /**
   * Filling a purged hole takes memory from the system too. The rule is applied after this much.
   */
  static final long STEP = 1 << 20;

  private static final int DIVISOR = 4;

  private IdleRule() {}

  /** Returns the idle bytes that are too many; 0 or less if none are. */
  static long excess(long idle, long live) {
    return idle - Math.max(live / DIVISOR, FLOOR);
  }
}
