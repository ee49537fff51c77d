package dev.heapsmith.netty;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.GlobalEventExecutor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an allocator's stopped connections from waiting for each other for ever.
 *
 * <p>A decoder frees an unfinished message only when the rest of it is read, so watermarks alone
 * would deadlock. Therefore the stopped connections take turns at reading on, one at a time and in
 * the order in which they stopped. A turn ends when the connection has finished a message, when its
 * peer does not keep up, or when it has taken half of the room that was left: nobody knows how long
 * a message is, and a long one must leave room for shorter ones to finish. Where turns do not help,
 * {@link Deadlock} does.
 *
 * <p>A connection with unsent bytes frees memory when its peer takes them, and reading on would
 * only use up the room for more answers. So it waits for {@link #PATIENCE_NANOS} before its turn,
 * and gets none in the reserve until {@link Deadlock} finds that nobody else needs that.
 *
 * <p>One timer runs while anyone is stopped. It also notices what no buffer's release tells of: a
 * block that is freed past the allocator, a higher limit, and the heap's close.
 */
final class Turns {
  static final long PATIENCE_NANOS = SECONDS.toNanos(1);

  private static final long TICK_NANOS = MILLISECONDS.toNanos(100);
  private static final long IDLE_NANOS = MILLISECONDS.toNanos(250);

  private final Occupancy occupancy;
  private final Set<Connection> open = ConcurrentHashMap.newKeySet();

  // This object's lock guards the rest. Only the current turn is also read without it.
  private volatile @Nullable Turn current;

  /** Those who wait for a turn, first to last, each with the time at which it stopped. */
  private final SequencedMap<Connection, Long> stopped = new LinkedHashMap<>();

  /** Those whom the heap has refused in a turn since they stopped, each with when it last did. */
  private final Map<Connection, Long> refused = new HashMap<>();

  private final Deadlock deadlock;
  private boolean timerSet;

  Turns(Occupancy occupancy) {
    this.occupancy = occupancy;
    deadlock = new Deadlock(occupancy, open);
  }

  void add(Connection connection) {
    open.add(connection);
  }

  synchronized void remove(Connection connection) {
    open.remove(connection);
    resumed(connection);
    Turn turn = of(connection);
    if (turn != null) {
      end(turn);
    }
  }

  /** Returns the current turn if it is this connection's. */
  @Nullable Turn of(Connection connection) {
    Turn turn = current;
    return turn != null && turn.connection == connection ? turn : null;
  }

  /** Tells whether a turn lets its connection read now. */
  boolean permits(@Nullable Turn turn) {
    return turn != null
        && hasRoomForTurn(turn.despiteUnsentBytes)
        && (turn.despiteUnsentBytes || !turn.connection.isCongested());
  }

  /**
   * Queues a connection that cannot pass on what it has read.
   *
   * @param turn the turn in which it tried, if any
   * @param byHeap whether the heap refused it, as opposed to a watermark
   */
  synchronized void stopped(Connection connection, @Nullable Turn turn, boolean byHeap) {
    Turn own = of(connection);
    if (own != null && own != turn) {
      return; // It has just been given a turn, and will try again.
    }
    long now = System.nanoTime();
    stopped.putIfAbsent(connection, now);
    connection.slow &= connection.holdsMuch();
    if (!timerSet) {
      deadlock.reset();
      setTimer();
    }
    if (own == null) {
      startNext();
      return;
    }
    boolean refusedBefore = byHeap && refused.put(connection, now) != null;
    if (!byHeap && !connection.isCongested()) {
      // It has met the reserve, and will need less of that to finish than one that starts anew.
      stopped.putFirst(connection, now);
    }
    end(own);
    if (refusedBefore && !connection.waitsForPeer()) {
      deadlock.closeSomeIfDue();
    }
  }

  /** Takes a connection out of the queue, as it has passed on all that it had read. */
  synchronized void resumed(Connection connection) {
    stopped.remove(connection);
    refused.remove(connection);
  }

  void countRead(Connection connection, int bytes) {
    connection.lastReadAt = System.nanoTime();
    Turn turn = of(connection);
    if (turn != null) {
      turn.countRead(bytes);
      if (turn.isFinished() || turn.isSpent()) {
        end(turn);
      }
    }
  }

  void endIfFinished(Connection connection) {
    Turn turn = of(connection);
    if (turn != null && turn.isFinished()) {
      end(turn);
    }
  }

  /** Ends a turn, unless it is over already, and starts the next. */
  synchronized void end(Turn turn) {
    if (turn != current) {
      return;
    }
    current = null;
    if (turn.isFinished()) {
      turn.connection.slow = false;
    } else if (turn.hasAdvanced()) {
      deadlock.restartClock();
    }
    startNext();
  }

  private void startNext() {
    if (current != null || !(hasRoomForTurn(false) || hasRoomForTurn(true))) {
      return;
    }
    long now = System.nanoTime();
    for (Map.Entry<Connection, Long> waiter : stopped.entrySet()) {
      Connection connection = waiter.getKey();
      boolean unsent = connection.waitsForPeer();
      if ((!unsent || now - waiter.getValue() >= PATIENCE_NANOS)
          && now - refused.getOrDefault(connection, now - TICK_NANOS) >= TICK_NANOS
          && hasRoomForTurn(unsent)) {
        stopped.remove(connection);
        boolean isAlone = unsent && deadlock.hasLentReserve();
        current = new Turn(connection, occupancy.room() / (isAlone ? 1 : 2), unsent);
        connection.resume();
        return;
      }
    }
  }

  /**
   * A peer may send all its requests before it takes an answer, so it must get turns. But it may
   * also just be slow, and then it must not be read until there is no room for its answers.
   */
  private boolean hasRoomForTurn(boolean despiteUnsentBytes) {
    return !occupancy.hasReachedReserve()
        || (despiteUnsentBytes ? deadlock.hasLentReserve() : occupancy.isReserveOpen());
  }

  private void setTimer() {
    timerSet = true;
    var _ = GlobalEventExecutor.INSTANCE.schedule(this::tick, TICK_NANOS, NANOSECONDS);
  }

  private synchronized void tick() {
    if (stopped.isEmpty() && current == null) {
      timerSet = false;
      return;
    }
    setTimer();
    boolean atReserve = !hasRoomForTurn(false);
    Set<Connection> blocked = atReserve ? stopped.keySet() : refused.keySet();
    if (blocked.stream().allMatch(Connection::waitsForPeer)) {
      // Nobody is blocked, or only by its own peer, and others should not pay for that.
      deadlock.restartClock();
    } else if (atReserve) {
      deadlock.freeReserveIfDue(refused.keySet());
    }
    deadlock.lendReserveIfDue(stopped.keySet());
    endIfTooSlow();
    occupancy.setBaseline(occupancy.usedBytes() - bytesThatReadingMayFree());
    occupancy.wakeWaiters();
    startNext();
  }

  private void endIfTooSlow() {
    Turn turn = current;
    long now = System.nanoTime();
    if (turn != null
        && (now - turn.lastActiveAt() >= IDLE_NANOS || now - turn.startedAt >= PATIENCE_NANOS)) {
      turn.connection.slow = turn.hasRead();
      end(turn);
    }
  }

  private long bytesThatReadingMayFree() {
    long now = System.nanoTime();
    long bytes = 0;
    for (Connection connection : open) {
      boolean hasInput =
          stopped.containsKey(connection)
              || of(connection) != null
              || now - connection.lastReadAt < IDLE_NANOS;
      if (hasInput && !connection.slow && !connection.isCongested()) {
        bytes += connection.account.bytes();
      }
    }
    return bytes;
  }
}
