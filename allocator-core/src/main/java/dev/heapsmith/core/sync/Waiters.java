package dev.heapsmith.core.sync;

import java.util.Iterator;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Threads that wait for flags, each known by a key, which their holders clear with plain stores.
 *
 * <p>With no fence after that store, a holder can miss a thread that is just arriving. That one
 * then wakes by itself, a little later.
 */
public final class Waiters {
  private static final int SPINS = 64;
  private static final long LONGEST_PARK_NANOS = 20_000_000;

  private record Waiter(Thread thread, long key) {}

  private final Queue<Waiter> parked = new ConcurrentLinkedQueue<>();

  /** Of the threads that are parked or about to be. It changes under the lock. */
  private volatile int count;

  /** Returns once a flag has been seen clear. An interrupt does not end the wait, and stays set. */
  public void await(long key, BooleanSupplier isClear) {
    while (!spinUntil(isClear)) {
      parkOnce(key, isClear);
    }
  }

  /** Like {@link #await}, but gives up after some milliseconds. */
  public void parkOnce(long key, BooleanSupplier isClear) {
    Waiter waiter = new Waiter(Thread.currentThread(), key);
    addToCount(1);
    parked.add(waiter);
    // A holder that has not seen the waiter has cleared its flag by the end of this.
    if (!spinUntil(isClear)) {
      boolean interrupted = Thread.interrupted();
      LockSupport.parkNanos(this, LONGEST_PARK_NANOS);
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    parked.remove(waiter);
    addToCount(-1);
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  private synchronized void addToCount(int more) {
    count += more;
  }

  private static boolean spinUntil(BooleanSupplier isClear) {
    for (int spin = 0; spin < SPINS; spin++) {
      if (isClear.getAsBoolean()) {
        return true;
      }
      Thread.onSpinWait();
    }
    return false;
  }

  /** Wakes those who wait for a flag that the caller has just cleared. */
  public void wake(long key) {
    if (count > 0) {
      wakeParked(key);
    }
  }

  private void wakeParked(long key) {
    for (Iterator<Waiter> all = parked.iterator(); all.hasNext(); ) {
      Waiter waiter = all.next();
      if (waiter.key == key) {
        all.remove();
        LockSupport.unpark(waiter.thread);
      }
    }
  }
}
