package dev.heapsmith.core.sync;

import static com.google.common.base.Preconditions.checkState;

/**
 * Makes a stack that is about to overflow do so before a slow path begins. The JDK's collections
 * and users' sources cannot be repaired if they are left in mid-call.
 */
public final class Headroom {
  /** About 20 KiB once compiled, and more before. */
  private static final int FRAMES = 160;

  /**
   * About 3 KiB. A processor predicts the returns of this many calls, so they cost a tenth as much.
   */
  private static final int FEW_FRAMES = 24;

  private static final long[] BALLAST = new long[12];

  private Headroom() {}

  /** Throws {@link StackOverflowError} unless there is room for a slow path. */
  public static void ensure() {
    descend(FRAMES);
  }

  /** Like {@link #ensure}, for a few calls into the JDK's collections. */
  public static void ensureLittle() {
    descend(FEW_FRAMES);
  }

  // Values that are needed after the call make the frame large, and so the calls few.
  private static void descend(int frames) {
    long[] from = BALLAST;
    long a = from[0], b = from[1], c = from[2], d = from[3], e = from[4], f = from[5];
    long g = from[6], h = from[7], i = from[8], j = from[9], k = from[10], l = from[11];
    if (frames > 0) {
      descend(frames - 1);
    }
    checkState((((((from[0] ^ a) + b ^ c) + d ^ e) + f ^ g) + h ^ i) + j == k + l);
  }
}
