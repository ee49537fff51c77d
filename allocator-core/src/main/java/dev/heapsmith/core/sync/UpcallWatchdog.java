package dev.heapsmith.core.sync;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;
import org.jspecify.annotations.Nullable;

/**
 * Keeps virtual threads running while a call from C is blocked.
 *
 * <p>A virtual thread in C is pinned to its carrier. If its upcall waits for a lock, the lock's
 * holder, or the next in line for it, may be an unmounted virtual thread. Once every carrier is
 * pinned, by such upcalls or by a mutex of C's that one of them holds, that thread never runs. The
 * lock may be the heap's, a handler's or a logger's, and the JDK adds no carrier for any of them.
 * So this does, for as long as an upcall is overdue.
 *
 * <p>Upcalls are counted under one of two phases. The watchdog flips the phase, and any that are
 * still counted under the old one a tick later are overdue.
 */
public final class UpcallWatchdog {
  /** Longer than a busy system keeps a thread from its processor, as a rule. */
  private static final Duration TICK = Duration.ofMillis(50);

  /** Then the thread ends, so that an idle program has none. The next upcall starts another. */
  private static final int TICKS_PER_THREAD = 20;

  private static final int STRIPES = 64;

  /** Each stripe has its own cache lines, and uses its first two counts: one for each phase. */
  private static final int STRIPE_LENGTH = 32;

  private static final AtomicIntegerArray IN_FLIGHT =
      new AtomicIntegerArray(STRIPES * STRIPE_LENGTH);
  private static final AtomicBoolean WATCHING = new AtomicBoolean();

  private static final @Nullable SpareCarriers SPARE_CARRIERS =
      ModuleLayer.boot().findModule("jdk.management").isPresent() ? new SpareCarriers() : null;

  private static volatile int phase;

  private UpcallWatchdog() {}

  /** Counts an upcall, and returns what {@link #exit} takes. */
  public static int enter() {
    int counter = (int) (Thread.currentThread().threadId() % STRIPES) * STRIPE_LENGTH + phase;
    IN_FLIGHT.getAndIncrement(counter);
    return counter;
  }

  /** Ends an upcall. */
  public static void exit(int counter) {
    IN_FLIGHT.getAndDecrement(counter);
  }

  /** Starts the watchdog's thread if there is none. An upcall does this once it is counted. */
  public static void ensureWatching() {
    if (!WATCHING.get() && WATCHING.compareAndSet(false, true)) {
      try {
        Thread watchdog = PurgeTimer.newThread(UpcallWatchdog::watch);
        watchdog.setName("heapsmith-upcalls");
        watchdog.start();
      } catch (VirtualMachineError noRoomForAThread) {
        // The upcall goes on, and the next one tries again.
        WATCHING.set(false);
      }
    }
  }

  @SuppressWarnings("EmptyCatch")
  private static void watch() {
    try {
      for (int tick = 0; tick < TICKS_PER_THREAD; tick++) {
        int old = phase;
        phase = 1 - old;
        Uninterruptibles.sleepUninterruptibly(TICK);
        if (SPARE_CARRIERS != null && isInFlight(old)) {
          SPARE_CARRIERS.addWhile(() -> isInFlight(old));
        }
      }
    } catch (OutOfMemoryError full) {
      // The next thread tries again.
    } finally {
      WATCHING.set(false);
      if (isInFlight(0) || isInFlight(1)) {
        ensureWatching();
      }
    }
  }

  private static boolean isInFlight(int ofPhase) {
    for (int counter = ofPhase; counter < IN_FLIGHT.length(); counter += STRIPE_LENGTH) {
      if (IN_FLIGHT.get(counter) != 0) {
        return true;
      }
    }
    return false;
  }
}
