package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.sync.Turn;
import dev.heapsmith.core.sync.Waiting;

/**
 * A heap's account with its source, and the calls to it that are under way.
 *
 * <pre>
 * reserved            == the bytes of all chunks, those being released included
 * charged             == the bytes that the heap's owner holds elsewhere, under the same limit
 * pending             == the bytes that the source is being asked for
 * reserved + charged + pending &lt;= max-size, whenever one of them grows
 * </pre>
 *
 * <p>Any number of calls may be under way. One at a time would be a lock held across the source,
 * and Spark, for one, makes a heap release memory while another thread waits inside {@code
 * acquire}.
 */
@SuppressWarnings("NonAtomicVolatileUpdate")
final class Budget {

  private static final long TURN_NANOS = 50_000_000;
  private static final int MAX_TURN_DOUBLINGS = 6;

  // These change under the lock, and may be read without it.
  private volatile long reserved;
  private volatile long charged;
  private volatile int calls;
  private volatile long version;

  @GuardedBy("this")
  private long pending;

  @GuardedBy("this")
  private long peakReserved;

  @GuardedBy("this")
  private long releasedBytes;

  @GuardedBy("this")
  private long purgedBytes;

  @GuardedBy("this")
  private int turnHolders;

  @GuardedBy("this")
  private long turnEndNanos;

  long reserved() {
    return reserved;
  }

  long charged() {
    return charged;
  }

  /** Returns the bytes that are reserved, charged, or set aside for calls under way. */
  synchronized long committed() {
    return reserved + charged + pending;
  }

  /** Adds to the charge if the limit allows, or with a negative count takes some off. */
  synchronized boolean tryCharge(long bytes, long maxSize) {
    boolean fits = bytes <= 0 || bytes <= maxSize - committed();
    charged = Math.max(0, charged + (fits ? bytes : 0));
    version += fits ? 1 : 0;
    settle(0, 0);
    return fits;
  }

  synchronized long releasedBytes() {
    return releasedBytes;
  }

  /** Returns a number that rises whenever a request that found no room might now find some. */
  long version() {
    return version;
  }

  /** Sets bytes aside for a call to the source, if the limit allows. {@link #settle} follows. */
  synchronized boolean tryReserve(long bytes, long maxSize) {
    boolean fits = bytes == 0 || bytes <= maxSize - committed();
    pending += fits ? bytes : 0;
    return fits;
  }

  /**
   * Ends a reservation, and records by how much the chunks have grown, or with a negative count
   * shrunk.
   */
  synchronized void settle(long pendingBytes, long change) {
    pending -= pendingBytes;
    reserved += change;
    peakReserved = Math.max(peakReserved, reserved + charged);
  }

  synchronized void noteReleased(long bytes) {
    reserved -= bytes;
    releasedBytes += bytes;
  }

  synchronized void notePurged(long bytes) {
    purgedBytes += bytes;
  }

  /** Notes that memory, or room under the limit, is out of reach until {@link #endInFlight}. */
  synchronized void beginInFlight() {
    calls++;
  }

  synchronized void endInFlight(boolean mayHaveMadeRoom) {
    // In this order: a request that sees no call under way, with no lock, must see the new version.
    version += mayHaveMadeRoom ? 1 : 0;
    calls--;
    notifyAll();
  }

  /** Waits for the calls under way, and tells whether a request should look for room again. */
  boolean awaitInFlightChanges(long seenVersion) {
    if (calls == 0) {
      return version != seenVersion;
    }
    synchronized (this) {
      return Waiting.on(this, Turn.PATIENCE_NANOS, () -> calls == 0 || version != seenVersion);
    }
  }

  /** Waits until no call is under way. Returns false if it gave up. */
  synchronized boolean awaitInFlight() {
    return Waiting.on(this, Turn.PATIENCE_NANOS, () -> calls == 0);
  }

  boolean hasInFlight() {
    return calls != 0;
  }

  /**
   * Waits for the turn to fetch a chunk that many requests can share, or a crowd that found the
   * heap full would fetch one each. Returns false, with no turn, if memory may have come free since
   * a version.
   *
   * <p>The holder's source may be waiting for one of the crowd, so an overdue turn is given out
   * again. Each such holder makes the next turn four times as long: if the first has merely lost
   * its processor, the whole crowd must not give up on it.
   */
  synchronized boolean awaitTurn(long seenVersion) {
    while (turnHolders > 0 && version == seenVersion && turnEndNanos - System.nanoTime() > 0) {
      Waiting.on(
          this, turnEndNanos - System.nanoTime(), () -> version != seenVersion || isTurnFree());
    }
    if (version != seenVersion) {
      return false;
    }
    turnEndNanos =
        System.nanoTime() + (TURN_NANOS << Math.min(2 * turnHolders, MAX_TURN_DOUBLINGS));
    turnHolders++;
    return true;
  }

  private synchronized boolean isTurnFree() {
    return turnHolders == 0;
  }

  synchronized void endTurn() {
    turnHolders--;
    notifyAll();
  }

  synchronized HeapStats.Builder describe(HeapStats.Builder stats) {
    return stats.reserved(reserved + charged, peakReserved).purged(purgedBytes);
  }
}
