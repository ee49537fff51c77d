package dev.heapsmith.core.chunk;

import dev.heapsmith.core.sync.Backoff;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Lets one thread at a time fetch a chunk that many can share. Otherwise a crowd that found the
 * heap full would get a chunk each.
 *
 * <p>A source may be stuck, or waiting for one of the crowd, so a turn that lasts too long is given
 * out again. That patience is the heap's and not each waiter's: a virtual thread can lose its
 * carrier for seconds in mid-turn, and the rest must not all give up on it at once.
 */
final class GrowthTurn {
  private static final long FIRST_PATIENCE_NANOS = Duration.ofMillis(50).toNanos();
  private static final int MAX_PATIENCE_DOUBLINGS = 6;
  private static final long FIRST_PAUSE_NANOS = 20_000;
  private static final int MAX_PAUSE_DOUBLINGS = 15;

  private final AtomicInteger holders = new AtomicInteger();
  private volatile long takenAt;

  /** Takes the turn if it is free or overdue. Each holder makes the heap four times as patient. */
  boolean tryTake(long nanoTime) {
    int others = holders.get();
    if (others > 0
        && nanoTime - takenAt
            < FIRST_PATIENCE_NANOS << Math.min(2 * (others - 1), MAX_PATIENCE_DOUBLINGS)) {
      return false;
    }
    takenAt = nanoTime;
    return holders.compareAndSet(others, others + 1);
  }

  void end() {
    holders.decrementAndGet();
  }

  /** Waits to try again. Waiters poll ever more rarely, so that they leave the holder a carrier. */
  static void pause(int round) {
    Backoff.sleep(FIRST_PAUSE_NANOS << Math.min(round, MAX_PAUSE_DOUBLINGS));
  }
}
