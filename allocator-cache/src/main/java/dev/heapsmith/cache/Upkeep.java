package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.HeapStats;
import dev.heapsmith.core.block.IdleRule;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.handles.store.Store;
import java.io.UncheckedIOException;
import java.time.Duration;

/**
 * The timer's work. It drops expired entries, goes on with a limit that pins have delayed, and
 * moves entries together when those that have left were so scattered that their memory could not go
 * back.
 */
final class Upkeep {
  private static final Duration TICK = Duration.ofMillis(250);

  private final Contents contents;
  private final Shrinker shrinker;
  private final Moves moves;
  private final Store store;
  private final Memory memory;
  private final IdleRule idleRule = new IdleRule();
  private final PurgeTimer.Task<Upkeep> timer;

  /** The idle bytes that the last compaction could not free, which start no other. */
  private long stubbornBytes;

  @SuppressWarnings("this-escape")
  Upkeep(Contents contents, Shrinker shrinker, Moves moves) {
    this.contents = contents;
    this.shrinker = shrinker;
    this.moves = moves;
    store = contents.store;
    memory = requireNonNull(store.blocks().memory());
    timer = PurgeTimer.every(TICK, this, Upkeep::onTick);
  }

  private void onTick() {
    try {
      store.checkOpen();
      contents.expiry.dropAllDue();
      shrinker.retry();
      contents.removals.tell();
      compactIfIdle();
    } catch (IllegalStateException e) {
      if (!store.hasEnded()) {
        throw e;
      }
      timer.cancel();
      closeIndex();
    }
  }

  /** A parent heap closes only the entries' heap, and not that of the index. */
  private void closeIndex() {
    try {
      store.heap().close();
    } catch (UncheckedIOException ignored) {
      // The file has been overwritten, which each call on the cache reports.
    }
  }

  private void compactIfIdle() {
    long live = store.blocks().usage().bytes();
    idleRule.sample(live, memory.tick());
    long mostIdle = memory.reservedBytes() - Math.max(live, memory.config().minSize());
    stubbornBytes = Math.clamp(mostIdle, 0, stubbornBytes);
    // Compaction would close the chunks to which a lowered limit moves entries.
    if (memory.isFrozen()
        || memory.isAboveLimit()
        || idleRule.excess(mostIdle - stubbornBytes, live) <= 0) {
      return;
    }
    long idle = idleBytes();
    for (long before = Long.MAX_VALUE;
        idle < before && idleRule.excess(idle, live) > 0;
        idle = idleBytes()) {
      before = idle;
      moves.compact();
    }
    stubbornBytes = Math.max(0, memory.reservedBytes() - live);
  }

  private long idleBytes() {
    HeapStats stats = store.blocks().heap().stats();
    return stats.residentBytes() - stats.usedBytes();
  }
}
