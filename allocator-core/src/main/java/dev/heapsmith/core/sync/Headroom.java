package dev.heapsmith.core.sync;

import static com.google.common.base.Preconditions.checkState;

import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Makes a stack that is about to overflow do so before a slow path begins. The JDK's collections
 * and users' sources cannot be repaired if they are left in mid-call.
 */
public final class Headroom {
  /** About 10 KiB once compiled and 14 before. The JVM's smallest stack has about 22 to use. */
  private static final int FRAMES = 80;

  private static final long[] BALLAST = new long[12];

  /** Large enough for G1 to give it a region of its own in a Java heap of up to 2 GiB. */
  private static final int ASIDE_BYTES = 512 * 1024;

  private static volatile byte @Nullable [] aside;

  private Headroom() {}

  /**
   * Like {@link #ensure}, before a step that cannot be undone and that objects must follow. It also
   * sets some of the Java heap aside for them.
   */
  public static void ensureWithHeapAside() {
    ensure();
    if (aside == null) {
      aside = new byte[ASIDE_BYTES];
    }
  }

  /**
   * Runs what follows such a step. If the Java heap is full, it gives up what was set aside and
   * tries again.
   */
  public static <T> T finish(LongFunction<T> rest, long address) {
    try {
      return rest.apply(address);
    } catch (OutOfMemoryError full) {
      aside = null;
      return rest.apply(address);
    }
  }

  /** Throws {@link StackOverflowError} unless there is room for a slow path. */
  public static void ensure() {
    descend(FRAMES);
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
