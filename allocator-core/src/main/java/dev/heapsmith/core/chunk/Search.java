package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.core.sync.Headroom;
import org.jspecify.annotations.Nullable;

/**
 * One request's search for room, after its first try has found none. Each {@link #widen} takes the
 * next step that may make some, and the caller then tries again. So the lowest layer never has to
 * call back into the one that places the block.
 *
 * {@snippet :
 * try (Search search = memory.search(bytes, alignment)) {
 *   while (address == 0) {
 *     search.widen();
 *     address = tryToTake(bytes, alignment, search.isLastResort());
 *   }
 * }
 * }
 *
 * <p>No lock is held, as any step may call the source.
 */
public final class Search implements AutoCloseable {
  /** Bounds the rounds of a request while other threads keep changing what there is. */
  private static final int MAX_ROUNDS = 32;

  /** What the last step has done. */
  private enum Step {
    NOTHING,
    /** The layers have given up what was cheap to reach. */
    REUSED,
    /** A chunk has been fetched, by this thread or another. */
    GREW,
    /** The heap cannot grow, and the layers have given up all that they had. */
    RECLAIMED,
    /** The idle chunks cannot be exchanged for a better one either. */
    LAST_RESORT
  }

  private final Memory memory;
  private final Budget budget;
  private final long bytes;
  private final long alignment;
  private Step step = Step.NOTHING;
  private int rounds;

  /** The budget's version from before the caller's last try. */
  private long seenVersion;

  private @Nullable Refusal refusal;
  private @Nullable HeldChunk fetched;
  private boolean isInFlight;
  private boolean hasTurn;

  Search(Memory memory, long bytes, long alignment) {
    this.memory = memory;
    budget = memory.budget;
    this.bytes = bytes;
    this.alignment = alignment;
  }

  /** Tells whether the request fails unless the next try takes whatever fits, however slowly. */
  public boolean isLastResort() {
    return step == Step.LAST_RESORT;
  }

  /** Tells whether the last step has fetched a chunk, which the next try alone may take. */
  public boolean hasFetched() {
    return fetched != null;
  }

  /** Takes the next step, or throws {@link Refusal} if none is left. */
  public void widen() {
    endFetch();
    long seen = seenVersion;
    seenVersion = budget.version();
    step =
        switch (step) {
          case NOTHING, REUSED, GREW -> grow(seen);
          case RECLAIMED ->
              memory.releaseIdle(Long.MAX_VALUE) > 0 || seenVersion != seen || releaseBelowFloor()
                  ? nextRound(true)
                  : Step.LAST_RESORT;
          case LAST_RESORT -> nextRound(awaitInFlightChanges(seen) || hasRoomAfterAll());
        };
  }

  private Step grow(long seen) {
    ChunkRequest request = memory.growth.requestFor(bytes, alignment);
    refusal = memory.growth.obstacleTo(request);
    if (refusal == null && step == Step.NOTHING) {
      memory.reclaim(Reclaimable.Need.REUSE);
      return Step.REUSED;
    } else if (refusal == null) {
      try {
        fetch(request, seen);
        return Step.GREW;
      } catch (Refusal bySource) {
        endFetch();
        refusal = bySource;
      }
    }
    // A frozen heap may hold a chunk that is large enough, but for now is out of reach.
    if (refusal.reason() == AllocationFailure.Reason.TOO_LARGE
        && !(memory.isFrozen() && budget.hasInFlight())) {
      throw refusal;
    }
    memory.reclaim(Reclaimable.Need.SHORTAGE);
    return memory.idleBytes() > 0 ? Step.RECLAIMED : Step.LAST_RESORT;
  }

  private void fetch(ChunkRequest request, long seen) {
    memory.source.checkNotInsideSource();
    Headroom.ensure();
    if (request.isShareable()) {
      hasTurn = budget.awaitTurn(seen);
      if (!hasTurn) {
        return;
      }
    }
    memory.reclaim(Reclaimable.Need.GROWTH);
    // The call lasts until the caller has tried the chunk: others who find no room wait for that.
    budget.beginInFlight();
    isInFlight = true;
    fetched = memory.growth.fetch(request);
  }

  private boolean awaitInFlightChanges(long seen) {
    if (budget.hasInFlight()) {
      // This thread would be waiting for itself.
      memory.source.checkNotInsideSource();
    }
    return budget.awaitInFlightChanges(seen);
  }

  /**
   * Tells whether the limit stood in the way only because of pending bytes that the source then
   * refused.
   */
  private boolean hasRoomAfterAll() {
    return requireNonNull(refusal).reason() == AllocationFailure.Reason.LIMIT
        && bytes <= memory.roomToGrow();
  }

  /** Gives up idle chunks that {@code min-size} keeps, if that can make room for the block. */
  private boolean releaseBelowFloor() {
    long needed = memory.bytesToExchangeFor(bytes);
    return memory.idleBytes() >= needed
        && memory.release(_ -> true, needed == 0 ? Long.MAX_VALUE : needed, true) > 0;
  }

  private Step nextRound(boolean mayHelp) {
    if (!mayHelp || ++rounds == MAX_ROUNDS) {
      throw requireNonNull(refusal);
    }
    return Step.GREW;
  }

  private void endFetch() {
    HeldChunk chunk = fetched;
    fetched = null;
    if (chunk != null) {
      memory.checkIn(chunk);
    }
    if (isInFlight) {
      isInFlight = false;
      budget.endInFlight(chunk != null);
    }
    if (hasTurn) {
      hasTurn = false;
      budget.endTurn();
    }
  }

  @Override
  public void close() {
    endFetch();
  }
}
