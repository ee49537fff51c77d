package dev.heapsmith.netty;

import static java.util.Comparator.comparingLong;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.netty.util.concurrent.GlobalEventExecutor;
import java.io.IOException;
import java.util.HashSet;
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
 * a message is, and a long one must leave room for shorter ones to finish. If the heap refuses
 * every connection in its turn and nothing is freed, the one that holds most is closed.
 *
 * <p>Memory may also come back without reading, from a worker thread or when a peer takes its
 * answers, and reading on would then only use up the room for those answers. Only time tells the
 * two cases apart. So a connection with unsent bytes waits for {@link #PATIENCE_NANOS} before its
 * turn, and no turn uses the heap's reserve until nothing has been freed for as long.
 *
 * <p>One timer runs while anyone is stopped. It also notices what no buffer's release tells of: a
 * block that is freed past the allocator, a higher limit, and the heap's close.
 */
final class Turns {
  private static final long TICK_MILLIS = 100;
  private static final long IDLE_NANOS = MILLISECONDS.toNanos(250);
  private static final long PATIENCE_NANOS = SECONDS.toNanos(1);

  private final Occupancy occupancy;
  private final Set<Connection> open = ConcurrentHashMap.newKeySet();

  // This object's lock guards the rest. Only the current turn is also read without it.
  private volatile @Nullable Turn current;

  /** Those who wait for a turn, first to last, each with the time at which it stopped. */
  private final SequencedMap<Connection, Long> stopped = new LinkedHashMap<>();

  /** Those of them whom the heap refused in their turn. They try again after all the others. */
  private final Set<Connection> refused = new HashSet<>();

  private final Stagnation whileAtReserve = new Stagnation();
  private final Stagnation whileRefused = new Stagnation();
  private boolean timerSet;

  Turns(Occupancy occupancy) {
    this.occupancy = occupancy;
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
        && (turn.despiteUnsentBytes || turn.connection.channel.isWritable());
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
    stopped.putIfAbsent(connection, System.nanoTime());
    connection.slow &= connection.holdsMuch();
    if (!timerSet) {
      restartClocks();
      setTimer();
    }
    if (own != null) {
      if (byHeap) {
        refused.add(connection);
      } else if (connection.channel.isWritable()) {
        // It has met the reserve, and will need less of that to finish than one that starts anew.
        stopped.putFirst(connection, System.nanoTime());
      }
      end(own);
    } else {
      startNext();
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
    if (turn.hasRead()) {
      restartClocks();
      if (turn.isFinished()) {
        turn.connection.slow = false;
        refused.clear();
      }
    }
    startNext();
  }

  private void startNext() {
    if (current != null || !hasRoomForTurn(false)) {
      return;
    }
    long now = System.nanoTime();
    for (Map.Entry<Connection, Long> waiter : stopped.entrySet()) {
      Connection connection = waiter.getKey();
      boolean unsent = connection.unsentBytes() > 0;
      if ((!unsent || now - waiter.getValue() >= PATIENCE_NANOS)
          && !refused.contains(connection)
          && hasRoomForTurn(unsent)) {
        stopped.remove(connection);
        current = new Turn(connection, occupancy.room() / 2, unsent);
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
    return !occupancy.hasReachedReserve() || (occupancy.isReserveOpen() && !despiteUnsentBytes);
  }

  private void restartClocks() {
    long used = occupancy.usedBytes();
    whileAtReserve.restart(used);
    whileRefused.restart(used);
  }

  private void setTimer() {
    timerSet = true;
    var _ = GlobalEventExecutor.INSTANCE.schedule(this::tick, TICK_MILLIS, MILLISECONDS);
  }

  private synchronized void tick() {
    if (stopped.isEmpty() && current == null) {
      timerSet = false;
      return;
    }
    setTimer();
    long used = occupancy.usedBytes();
    if (!occupancy.hasReachedReserve()
        || (current == null && allHaveUnsentBytes(stopped.keySet()))) {
      whileAtReserve.restart(used);
    } else if (whileAtReserve.nanos(used) >= PATIENCE_NANOS) {
      occupancy.openReserve();
    }
    endIfTooSlow();
    occupancy.setBaseline(used - bytesThatReadingMayFree());
    occupancy.wakeWaiters();
    startNext();
    if (current == null) {
      retryRefused(used);
    }
  }

  /** Also true of none. Such connections wait for their peers, and nobody should pay for that. */
  private static boolean allHaveUnsentBytes(Set<Connection> connections) {
    return connections.stream().allMatch(connection -> connection.unsentBytes() > 0);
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
      if (hasInput && !connection.slow && connection.channel.isWritable()) {
        bytes += connection.account.bytes();
      }
    }
    return bytes;
  }

  private void retryRefused(long used) {
    if (allHaveUnsentBytes(refused)) {
      whileRefused.restart(used);
    } else if (whileRefused.nanos(used) >= PATIENCE_NANOS) {
      whileRefused.restart(used);
      closeLargestHolder(used);
    }
    refused.clear();
    startNext();
  }

  private void closeLargestHolder(long used) {
    Connection largest = open.stream().max(comparingLong(Connection::heldBytes)).orElseThrow();
    long held = largest.heldBytes();
    if (held == 0) {
      // The heap's other users have filled it, and the wait for them may be long.
      stopped.keySet().forEach(Connection::lookForEndOfInput);
      return;
    }
    largest.abort(
        new IOException(
            ("HeapBackPressure closed this connection: the heap has no room for any connection to"
                    + " finish its message, and this one holds the most, %d of %d used bytes."
                    + " Raise max-size, or lower the largest size of a message")
                .formatted(held, used)));
  }
}
