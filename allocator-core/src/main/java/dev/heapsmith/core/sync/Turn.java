package dev.heapsmith.core.sync;

import com.google.common.util.concurrent.Uninterruptibles;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/**
 * The right to do something alone, which threads get in order of arrival.
 *
 * <p>Its holder may call a user's source, and that may wait for a thread in the queue. So where
 * there is such a source, a thread that has seen no turn end for {@link #PATIENCE_NANOS} goes ahead
 * without one. Work that is done in a turn must stay correct then, though it may be wasted.
 */
public final class Turn {
  /** Long enough for any source that works; a bound, so that a stuck one hangs nobody else. */
  public static final long PATIENCE_NANOS = 5_000_000_000L;

  private final ReentrantLock lock = new ReentrantLock(true);
  private final BooleanSupplier mayCallUsersCode;

  /** It changes under the lock. */
  private volatile long turns;

  public Turn(BooleanSupplier mayCallUsersCode) {
    this.mayCallUsersCode = mayCallUsersCode;
  }

  public boolean isCallers() {
    return lock.isHeldByCurrentThread();
  }

  /** Waits for the turn, and runs some work in it. An interrupt ends no wait, and stays set. */
  @SuppressWarnings("NonAtomicVolatileUpdate")
  public void run(Runnable work) {
    // An overflow of the stack must come now, and not when the lock is to be left.
    Headroom.ensure();
    boolean isHeld;
    long seen;
    do {
      seen = turns;
      isHeld = Uninterruptibles.tryLockUninterruptibly(lock, PATIENCE_NANOS, TimeUnit.NANOSECONDS);
    } while (!isHeld && (turns != seen || !mayCallUsersCode.getAsBoolean()));
    try {
      work.run();
    } finally {
      if (isHeld) {
        turns++;
        lock.unlock();
      }
    }
  }
}
