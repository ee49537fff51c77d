package dev.heapsmith.core.sync;

import java.util.concurrent.locks.LockSupport;

/** How every loop that polls for another thread waits. It makes no object. */
public final class Backoff {
  private static final int SPINS = 64;
  private static final int YIELDS = 16;
  private static final long SLEEP_NANOS = 50_000;

  private Backoff() {}

  /** Waits a little, and longer in later rounds. */
  @SuppressWarnings("ThreadPriorityCheck")
  public static void pause(int round) {
    if (round < SPINS) {
      Thread.onSpinWait();
    } else if (round < SPINS + YIELDS) {
      Thread.yield();
    } else {
      sleep(SLEEP_NANOS);
    }
  }

  /** Leaves the processor for about this long, even if interrupted. An interrupt stays set. */
  public static void sleep(long nanos) {
    boolean interrupted = Thread.interrupted();
    if (interrupted) {
      // An interrupt also leaves a permit, on which the next park returns at once.
      LockSupport.parkNanos(nanos);
    }
    LockSupport.parkNanos(nanos);
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
