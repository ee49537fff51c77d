package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the listener. An entry is copied under its shard's lock, and told of at the end of the call
 * that has removed it, so a slow listener slows its callers and builds up no backlog.
 */
final class Removals {
  private static final Logger log = LoggerFactory.getLogger(Removals.class);

  private record Removal(Runnable call, CountDownLatch told) {}

  private final @Nullable RemovalListener listener;
  private final KeySpace unnamed;
  private final Writers writers;
  private final Queue<Removal> waiting = new ConcurrentLinkedQueue<>();

  /** Those that wait, and those that the listener is hearing of. */
  private final Set<Removal> untold = ConcurrentHashMap.newKeySet();

  private final ScopedValue<Boolean> insideListener = ScopedValue.newInstance();

  Removals(@Nullable RemovalListener listener, KeySpace unnamed, Writers writers) {
    this.listener = listener;
    this.unnamed = unnamed;
    this.writers = writers;
  }

  boolean areHeard() {
    return listener != null;
  }

  /** Copies an entry that has left its shard. There must be a listener. */
  void note(Entry entry, RemovalCause cause) {
    byte[] key = unnamed.withoutName(entry.copyOfKey());
    byte[] value = entry.copyOfValue();
    Removal removal =
        new Removal(
            () -> requireNonNull(listener).onRemoval(key, value, cause), new CountDownLatch(1));
    waiting.add(removal);
    untold.add(removal);
    if (removal.told.getCount() == 0) {
      untold.remove(removal);
    }
  }

  /** Tells of what waits, unless that must be left to a call further up the stack. */
  void tell() {
    if (listener != null
        && !waiting.isEmpty()
        && !insideListener.isBound()
        && !writers.isCallersTurn()) {
      ScopedValue.where(insideListener, true).run(this::drain);
    }
  }

  private void drain() {
    for (Removal removal; (removal = waiting.poll()) != null; ) {
      try {
        removal.call.run();
      } catch (RuntimeException e) {
        log.warn("A cache's removal listener has failed", e);
      } finally {
        removal.told.countDown();
        untold.remove(removal);
      }
    }
  }

  /** Returns once the listener has heard of all so far, unless it is the caller. */
  void tellAndWait() {
    List<Removal> soFar =
        insideListener.isBound() || writers.isCallersTurn() ? List.of() : List.copyOf(untold);
    tell();
    soFar.forEach(removal -> Uninterruptibles.awaitUninterruptibly(removal.told));
  }
}
