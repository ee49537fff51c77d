package dev.heapsmith.core.sync;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** How one thread waits for another. An interrupt ends no wait, and stays set. */
public final class Waiting {
  private static final int SPINS = 64;
  private static final int YIELDS = 16;
  private static final long SLEEP_NANOS = 50_000;

  private Waiting() {}

  /**
   * Waits on a monitor that the caller holds, until a condition holds. Returns false if the time
   * ran out first.
   */
  @SuppressWarnings("WaitNotInLoop")
  public static boolean on(Object monitor, long nanos, BooleanSupplier condition) {
    long start = System.nanoTime();
    boolean interrupted = false;
    for (long left = nanos;
        left > 0 && !condition.getAsBoolean();
        left = nanos - (System.nanoTime() - start)) {
      try {
        TimeUnit.NANOSECONDS.timedWait(monitor, left);
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return condition.getAsBoolean();
  }

  /**
   * Waits a little, and longer in later rounds. It is for a flag that a fast path clears with a
   * plain store, and so can wake nobody.
   */
  @SuppressWarnings("ThreadPriorityCheck")
  public static void pause(int round) {
    if (round < SPINS) {
      Thread.onSpinWait();
    } else if (round < SPINS + YIELDS) {
      Thread.yield();
    } else {
      Uninterruptibles.sleepUninterruptibly(Duration.ofNanos(SLEEP_NANOS));
    }
  }
}
