package dev.heapsmith.netty;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;

/** A level of a heap's usage, and the channels that wait for the usage to fall below it. */
final class Watermark {
  private final BooleanSupplier reached;
  private final Set<Runnable> waiters = ConcurrentHashMap.newKeySet();

  Watermark(BooleanSupplier reached) {
    this.reached = reached;
  }

  boolean isReached() {
    return reached.getAsBoolean();
  }

  /** Has a waiter run once, on any thread, when the usage is next found below this level. */
  void addWaiter(Runnable waiter) {
    waiters.add(waiter);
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
}
