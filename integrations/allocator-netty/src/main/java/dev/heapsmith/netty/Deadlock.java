package dev.heapsmith.netty;

import static java.util.Comparator.comparingLong;

import java.io.IOException;
import java.util.Collection;
import java.util.List;

/**
 * Decides that stopped connections wait in vain, and makes room for them. Memory may come back
 * without reading, from a worker thread for example, so only time can tell: it is a deadlock when
 * there has been no progress for {@link Turns#PATIENCE_NANOS}. The lock of {@link Turns} guards
 * this.
 */
final class Deadlock {
  /** Long, as a peer that takes its answers slowly looks the same for seconds at a time. */
  private static final long STANDSTILL_NANOS = 5 * Turns.PATIENCE_NANOS;

  private final Occupancy occupancy;
  private final Collection<Connection> open;
  private long lowestUsedBytes;
  private long progressAt;

  // The last change of the used bytes, while only connections with unsent bytes were stopped.
  private long stillBytes;
  private long stillSince;

  /** Also read with no lock. */
  private volatile boolean hasLentReserve;

  Deadlock(Occupancy occupancy, Collection<Connection> open) {
    this.occupancy = occupancy;
    this.open = open;
  }

  /** Forgets all that came before the first connection stopped. */
  void reset() {
    restartClock();
    stillSince = progressAt;
    hasLentReserve = false;
  }

  void restartClock() {
    lowestUsedBytes = occupancy.usedBytes();
    progressAt = System.nanoTime();
  }

  /**
   * Only a new low is progress: short requests that come and go make no room for those who wait.
   */
  private boolean hasLasted() {
    if (occupancy.usedBytes() < lowestUsedBytes) {
      restartClock();
    }
    return System.nanoTime() - progressAt >= Turns.PATIENCE_NANOS;
  }

  /**
   * The first way out, while the reserve keeps everyone from reading. If it was lent in vain, the
   * others get it back whole, as they need it for their answers.
   *
   * @param refused those whom the heap has refused in their turns
   */
  void freeReserveIfDue(Collection<Connection> refused) {
    if (hasLentReserve && refused.stream().anyMatch(Connection::waitsForPeer)) {
      closeSomeIfDue();
    } else if (hasLasted()) {
      restartClock();
      hasLentReserve = false;
      occupancy.setReserveOpen(true);
    }
  }

  /**
   * Lets connections with unsent bytes read into the reserve, once the whole server has stood still
   * for long. Their peers may take no answer until they have sent everything.
   */
  void lendReserveIfDue(Collection<Connection> stopped) {
    long now = System.nanoTime();
    long used = occupancy.usedBytes();
    hasLentReserve &= occupancy.hasReachedReserve();
    if (used != stillBytes || !stopped.stream().allMatch(Connection::waitsForPeer)) {
      stillBytes = used;
      stillSince = now;
    } else if (now - stillSince >= STANDSTILL_NANOS
        && occupancy.hasReachedReserve()
        && open.stream().allMatch(each -> now - each.lastReadAt >= STANDSTILL_NANOS)) {
      hasLentReserve = true;
      occupancy.setReserveOpen(false);
    }
  }

  boolean hasLentReserve() {
    return hasLentReserve;
  }

  /**
   * The last way out, when the heap refuses a connection in its turn. Those whose peers have gone
   * go first.
   */
  void closeSomeIfDue() {
    if (!hasLasted()) {
      return;
    }
    restartClock();
    List<Connection> draining = open.stream().filter(connection -> connection.draining).toList();
    if (draining.isEmpty()) {
      closeLargestHolder();
    } else {
      draining.forEach(Connection::stopDraining);
    }
  }

  private void closeLargestHolder() {
    Connection largest = open.stream().max(comparingLong(Connection::heldBytes)).orElseThrow();
    long held = largest.heldBytes();
    if (held == 0) {
      // The heap's other users have filled it, and the wait for them may be long.
      open.forEach(Connection::lookForEndOfInput);
      return;
    }
    largest.abort(
        new IOException(
            ("HeapBackPressure closed this connection: the heap has no room for a connection to"
                    + " finish its message, and this one holds the most, %d of %d used bytes."
                    + " Raise max-size, or lower the largest size of a message")
                .formatted(held, occupancy.usedBytes())));
  }
}
