package dev.heapsmith.core.block;

import dev.heapsmith.core.chunk.Memory;

/**
 * The one rule for idle memory, which is whatever is resident and in no live block: empty chunks,
 * holes, and free slots. Before a heap takes more from the system, it gives back or reuses what is
 * idle beyond a quarter of its live bytes, or 4 MiB. The rest goes after the purge delay.
 *
 * <p>The live bytes count at their peak within the last purge delay. A program whose needs rise and
 * fall would otherwise give back at each trough what it faults in again at each peak.
 */
public final class IdleRule {
  public static final long FLOOR = 4 << 20;

  /**
   * Filling a purged hole takes memory from the system too. The rule is applied after this much.
   */
  static final long STEP = 1 << 20;

  private static final int DIVISOR = 4;

  private long peak;
  private long peakTick;

  /** Takes note of live bytes that have just been counted. */
  public void sample(long live, long tick) {
    if (live >= peak || Memory.isOverdue(peakTick, tick)) {
      peak = live;
      peakTick = tick;
    }
  }

  void forgetPeak() {
    peak = 0;
  }

  /** Returns the idle bytes that the last samples allow. */
  long allowance() {
    return allowanceFor(peak);
  }

  private static long allowanceFor(long live) {
    return Math.max(live / DIVISOR, FLOOR);
  }

  /** Returns the idle bytes that are too many; 0 or less if none are. */
  public long excess(long idle, long live) {
    long needed = Math.max(live, peak);
    return idle + live - needed - allowanceFor(needed);
  }
}
