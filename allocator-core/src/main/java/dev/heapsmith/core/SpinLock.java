package dev.heapsmith.core;

import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for short sections that never block: one atomic update to take it, and a plain store to
 * leave. Waiters poll, backing off to short sleeps, so that leaving has no queue to look at.
 */
public final class SpinLock {
  private static final int SPINS = 64;
  private static final int YIELDS = 16;
  private static final long SLEEP_NANOS = 50_000;
  private static final VarHandle HELD =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "held", VarHandle.class, SpinLock.class, int.class);

  private int held;

  /** Creates a lock that is free. */
  public SpinLock() {}

  /** Takes the lock if it is free. */
  public boolean tryLock() {
    return HELD.compareAndSet(this, 0, 1);
  }

  /** Takes the lock. It is not reentrant. */
  public void lock() {
    for (int round = 0; isHeld() || !tryLock(); round++) {
      backOff(round);
    }
  }

  /** Marks the lock as taken with no atomic update, for a caller that knows it has no rival. */
  boolean tryLockAlone() {
    boolean free = held == 0;
    if (free) {
      held = 1;
    }
    return free;
  }

  /** Leaves the lock. */
  public void unlock() {
    HELD.setRelease(this, 0);
  }

  private boolean isHeld() {
    return (int) HELD.getOpaque(this) != 0;
  }

  /** Waits a little, and longer in later rounds. An interrupt stays set. */
  @SuppressWarnings("ThreadPriorityCheck")
  public static void backOff(int round) {
    if (round < SPINS) {
      Thread.onSpinWait();
    } else if (round < SPINS + YIELDS) {
      Thread.yield();
    } else {
      boolean interrupted = Thread.interrupted();
      LockSupport.parkNanos(SLEEP_NANOS);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
