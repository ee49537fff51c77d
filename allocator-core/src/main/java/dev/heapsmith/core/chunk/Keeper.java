package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.Waiting;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the bytes of {@code min-size}, or of a pool's reserve: marks chunks as permanent, and
 * fetches what is missing.
 */
final class Keeper {
  private static final Logger log = LoggerFactory.getLogger(Keeper.class);

  private final Memory memory;
  private final Growth growth;
  private final Budget budget;
  private final long unit;

  @GuardedBy("this")
  private int keepers;

  private record ToKeep(long bytes, long alignment) {}

  private record Shortfall(long bytes, ToKeep of) {}

  /** Null until there are bytes to keep, as in most heaps. */
  private volatile @Nullable ToKeep toKeep;

  Keeper(Memory memory, Growth growth, Budget budget, long unit) {
    this.memory = memory;
    this.growth = growth;
    this.budget = budget;
    this.unit = unit;
  }

  /** See {@link Memory#keep}. */
  void keep(long bytes, long alignment) {
    if (bytes > 0 || toKeep != null) {
      toKeep = new ToKeep(bytes, alignment);
      keepLatest();
    }
  }

  /**
   * Makes up for kept chunks that have gone with a growing block, or given way to a large one.
   * Returns about the bytes that this has taken.
   */
  @CanIgnoreReturnValue
  long keepAgain() {
    ToKeep wanted = toKeep;
    long before = memory.reservedBytes();
    // Not while the source is called, as it may be the one that has asked for a trim.
    if (wanted == null || before >= wanted.bytes || budget.hasCalls()) {
      return 0;
    }
    try {
      keepLatest();
    } catch (Refusal refusal) {
      log.debug("{} will try again to take its min-size", memory, refusal);
    }
    return Math.max(0, memory.reservedBytes() - before);
  }

  private void keepLatest() {
    Headroom.ensure();
    awaitTurnToKeep();
    try {
      for (Shortfall lack = markPermanent(); lack.bytes > 0; lack = markPermanent()) {
        ToKeep wanted = lack.of;
        long seen = budget.version();
        ChunkRequest request =
            ChunkRequest.toKeep(memory.config(), wanted.bytes, lack.bytes, unit, wanted.alignment);
        if (lack.bytes < unit
            && request.minimum() > growth.capacity() - (wanted.bytes - lack.bytes)) {
          // Less than a block is missing, and the limit has no room for a whole one.
          return;
        }
        if (!makeRoomFor(Math.max(lack.bytes, request.minimum()))
            && memory.reservedBytes() >= wanted.bytes) {
          // Large blocks take up the rest. The heap makes up for them when they have gone.
          return;
        }
        fetchToKeep(request, wanted.bytes, seen);
      }
    } finally {
      endTurnToKeep();
    }
  }

  /** Two at once would each fetch all that is missing. The wait is bounded, as the source runs. */
  private synchronized void awaitTurnToKeep() {
    Waiting.on(this, Budget.PATIENCE_NANOS, this::hasNoKeeper);
    keepers++;
  }

  private synchronized boolean hasNoKeeper() {
    return keepers == 0;
  }

  private synchronized void endTurnToKeep() {
    keepers--;
    notifyAll();
  }

  /**
   * Tells whether the limit has room for some bytes more, if need be once all that is idle has
   * gone.
   */
  private boolean makeRoomFor(long bytes) {
    if (bytes > growth.capacity() - budget.committed()) {
      memory.reclaim(Hoarder.Need.SHORTAGE);
      memory.releaseIdle(Long.MAX_VALUE);
    }
    return bytes <= growth.capacity() - budget.committed();
  }

  private void fetchToKeep(ChunkRequest request, long wanted, long seen) {
    Refusal obstacle = growth.obstacleTo(request);
    if (obstacle != null
        && obstacle.reason() == AllocationFailure.Reason.LIMIT
        && (memory.reservedBytes() >= wanted || budget.awaitNews(seen))) {
      // Another thread has just taken the room, or was releasing the chunks that stood in the way.
      return;
    } else if (obstacle != null) {
      throw obstacle;
    }
    budget.beginCall();
    try {
      HeldChunk chunk = growth.fetch(request, true);
      if (chunk != null) {
        memory.checkIn(chunk);
      }
    } finally {
      budget.endCall(true);
    }
  }

  /**
   * Marks chunks as permanent for the bytes to keep, and no others. It reads those under the lock,
   * so that a slow thread cannot bring back an earlier wish.
   */
  private synchronized Shortfall markPermanent() {
    ToKeep wanted = requireNonNull(toKeep);
    long missing = wanted.bytes;
    for (HeldChunk chunk :
        memory.chunks().stream().sorted(Comparator.comparing(held -> !held.permanent)).toList()) {
      chunk.permanent = missing > 0 && (!chunk.large || unit > Alignments.GRANULE);
      missing -= chunk.permanent ? chunk.size() / unit * unit : 0;
    }
    return new Shortfall(missing, wanted);
  }
}
