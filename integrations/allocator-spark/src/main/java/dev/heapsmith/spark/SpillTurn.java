package dev.heapsmith.spark;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a task's heaps' requests to Spark apart from the spills that other consumers want.
 *
 * <p>Spark asks for a spill while it holds the task's memory manager. If the callback then needed a
 * lock whose holder waited for that manager, both would wait for ever. So no other thread asks the
 * manager during such a spill, and none starts while a thread is asking.
 */
final class SpillTurn {
  @GuardedBy("this")
  private int asking;

  @GuardedBy("this")
  private @Nullable Thread spiller;

  synchronized boolean tryBeginAsking() {
    if (spiller != null && spiller != Thread.currentThread()) {
      return false;
    }
    asking++;
    return true;
  }

  synchronized void endAsking() {
    asking--;
  }

  synchronized boolean tryBeginSpill() {
    if (spiller != null || asking > 0) {
      return false;
    }
    spiller = Thread.currentThread();
    return true;
  }

  synchronized void endSpill() {
    spiller = null;
    notifyAll();
  }

  /** Returns false if the spill is still under way after so long. */
  synchronized boolean awaitEndOfSpill(Duration patience) throws InterruptedException {
    long deadline = System.nanoTime() + patience.toNanos();
    while (spiller != null && deadline - System.nanoTime() > 0) {
      NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }
    return spiller == null;
  }
}
