package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.netty.util.concurrent.GlobalEventExecutor;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;

/**
 * A level of a heap's usage, and the channels that wait for the usage to fall below it.
 *
 * <p>The release of a buffer wakes them. Nothing tells of a block that is freed past the allocator,
 * of a higher limit or of a close, so one timer looks for those while anyone waits.
 */
final class Watermark {
  private static final long RECHECK_MILLIS = 100;

  private final BooleanSupplier reached;
  private final Set<Runnable> waiters = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean timerSet = new AtomicBoolean();

  Watermark(BooleanSupplier reached) {
    this.reached = reached;
  }

  boolean isReached() {
    return reached.getAsBoolean();
  }

  /** Has a waiter run once, on any thread, when the usage is next found below this level. */
  void addWaiter(Runnable waiter) {
    waiters.add(waiter);
    setTimer();
  }

  void removeWaiter(Runnable waiter) {
    waiters.remove(waiter);
  }

  void wakeIfBelow() {
    if (!waiters.isEmpty() && !isReached()) {
      // A copy, as a waiter that finds no room comes back at once.
      for (Runnable waiter : List.copyOf(waiters)) {
        if (waiters.remove(waiter)) {
          waiter.run();
        }
      }
    }
  }

  private void setTimer() {
    if (!waiters.isEmpty() && timerSet.compareAndSet(false, true)) {
      var _ = GlobalEventExecutor.INSTANCE.schedule(this::recheck, RECHECK_MILLIS, MILLISECONDS);
    }
  }

  private void recheck() {
    timerSet.set(false);
    wakeIfBelow();
    setTimer();
  }
}
