package dev.heapsmith.handles.store;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.FencedSpans;
import dev.heapsmith.core.front.InnerHeap;
import java.time.Duration;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to get a block, which makes room when it is refused. The handler loop repeats it as
 * the handler evicts.
 *
 * <pre>
 * at a refusal, if                               it
 * the bytes are free, with some to spare         clears room; failing that, a fragmented heap is compacted whole
 * the handler has evicted its share              clears room
 * it has kept room from the last try             goes on clearing that
 * none of these holds                            leaves it to the handler
 * </pre>
 */
final class Request implements LongSupplier, AutoCloseable {
  /** Blocks need somewhere to move to. With this fraction of the heap free, they mostly have. */
  private static final int SPARE_DIVISOR = 32;

  /**
   * With less free, a little more than the request is evicted first, and this much at least. That
   * is quick, often leaves room by itself, and brings the free share back.
   */
  private static final long CHEAP_TO_EVICT = 256 * 1024;

  /** With this fraction free and still no room to be cleared, all blocks are moved together. */
  private static final int FRAGMENTED_DIVISOR = 8;

  private static final long SMALL = 4096;
  private static final long LARGE = 64 * 1024;

  /** Room for a small request is cleared for many like it. */
  private static final long ROOM_FOR_SMALL = 16 * 1024;

  private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

  private final Compactor compactor;
  private final InnerHeap blocks;
  private final long size;
  private final LongSupplier attempt;

  /** Blocks that are pinned or busy. */
  private NavigableSet<Long> stuck = new TreeSet<>();

  private int refusals;

  /** A try that has failed is repeated only once more is free than this. */
  private long freeAtLastTry;

  /** The heap's count of frees at the last try that got anywhere. Evictions count from there. */
  private long freesAtProgress;

  // A large request keeps these while the handler evicts, or a crowd would fill the room again.
  private @Nullable FencedSpans room;
  private @Nullable Semaphore turn;

  /** The block at which the clearing of that room has stopped. */
  private long lastInTheWay;

  /** Whether the last block that stayed found no place, as opposed to being pinned or busy. */
  private boolean lacksPlace;

  Request(Compactor compactor, InnerHeap blocks, long size, LongSupplier attempt) {
    this.compactor = compactor;
    this.blocks = blocks;
    this.size = size;
    this.attempt = attempt;
  }

  @Override
  public long getAsLong() {
    try {
      return attempt.getAsLong();
    } catch (Refusal refusal) {
      long result = refusal.reason() == AllocationFailure.Reason.TOO_LARGE ? 0 : makeRoom(refusal);
      if (result == 0) {
        throw refusal;
      }
      return result;
    }
  }

  /** Returns 0 if the handler is to free more. */
  private long makeRoom(Refusal refusal) {
    stuck = compactor.pinsInTheWayOf(size);
    if (!stuck.isEmpty() && blocks.roomToClear(size, refusal.alignment(), stuck) == null) {
      // With this reason, a handler does not evict in vain.
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          refusal.alignment(),
          "pinned blocks leave no room of that size");
    }
    Usage usage = blocks.usage();
    freesAtProgress = refusals++ == 0 ? usage.frees() : freesAtProgress;
    long most = compactor.mostBytesAfter(refusal);
    long free = most - usage.bytes();
    long spare = size > most / SPARE_DIVISOR / 2 ? size / 4 : most / SPARE_DIVISOR;
    long share = room == null ? Math.max(CHEAP_TO_EVICT, size + size / 4) : CHEAP_TO_EVICT;
    boolean hasEvicted = compactor.canClear() && evictedBytes(usage) >= share;
    boolean hasTheBytes = free >= Math.max(size + spare, freeAtLastTry + size / 2);
    boolean isFragmented =
        free >= size + (compactor.canClear() ? most / FRAGMENTED_DIVISOR : spare);
    if (room == null && !hasTheBytes && !hasEvicted) {
      return 0;
    }
    long result = 0;
    if (compactor.canClear()) {
      long bytes = size > SMALL ? size : Math.max(size, Math.min(ROOM_FOR_SMALL, spare));
      // Only a handler that has been seen to evict will make the places that it waits for.
      boolean mayKeep = size > LARGE && refusals > 1 && !isFragmented;
      awaitTurn();
      long stoppedAt = lastInTheWay;
      result =
          compactor.store.timed(
              () -> clear(bytes, refusal.alignment(), mayKeep && turn != null, hasEvicted));
      if (room == null) {
        close();
      } else if (lastInTheWay == stoppedAt) {
        // No progress, so the evictions go on adding up towards giving this room up.
        return 0;
      }
    }
    freeAtLastTry = free;
    freesAtProgress = blocks.usage().frees();
    return result == 0 && isFragmented && hasTheBytes
        ? compactor.retryAfterPasses(free, spare, this::tryOnce)
        : result;
  }

  /** Estimates them from the frees. In a crowd the free bytes do not rise, as others fill them. */
  private long evictedBytes(Usage usage) {
    return (usage.frees() - freesAtProgress) * (usage.bytes() / Math.max(1, usage.blocks()));
  }

  /** Many at once would take each other's gaps. The wait is bounded, as a user's code may run. */
  private void awaitTurn() {
    Semaphore wanted = size > LARGE ? compactor.turnOfLarge : compactor.turnOfSmall;
    if (turn == null && Uninterruptibles.tryAcquireUninterruptibly(wanted, LONGEST_WAIT)) {
      turn = wanted;
    }
  }

  /**
   * Clears room, and other room for as long as it is a pinned or busy block that stays. One that
   * finds no place ends it, as the handler must then make some.
   */
  private long clear(long bytes, long alignment, boolean mayKeep, boolean hasEvicted) {
    // Whoever had the turn before may have made room for many.
    long result = room == null ? tryOnce() : 0;
    for (boolean goesOn = result == 0; goesOn; ) {
      FencedSpans current = room != null ? room : roomFor(bytes, alignment);
      if (current == null) {
        return 0;
      }
      room = current;
      long inTheWay = current.clear(address -> moveOut(address, bytes));
      if (inTheWay == 0) {
        current.claim();
        result = tryOnce();
      } else if (mayKeep && lacksPlace && (inTheWay != lastInTheWay || !hasEvicted)) {
        lastInTheWay = inTheWay;
        return 0;
      }
      goesOn = inTheWay != 0 && !lacksPlace && stuck.add(inTheWay);
      room = null;
      current.close();
    }
    return result;
  }

  private @Nullable FencedSpans roomFor(long bytes, long alignment) {
    List<Span> spans = blocks.roomToClear(bytes, alignment, stuck);
    return spans == null ? null : blocks.fence(spans);
  }

  /**
   * Moves a block out of room that is being cleared. If a middling one finds no gap, room is
   * cleared for it in turn, as the free bytes of a full cache lie mostly between its small blocks.
   */
  private boolean moveOut(long address, long roomBytes) {
    if (tryToMove(address)) {
      return true;
    }
    long bytes = compactor.sizeIfLive(address);
    if (!lacksPlace || bytes <= SMALL || bytes >= roomBytes / 2) {
      return false;
    }
    try (FencedSpans inner = roomFor(bytes, Alignments.GRANULE)) {
      if (inner == null || inner.clear(inTheWay -> moveOut(inTheWay, bytes)) != 0) {
        return false;
      }
      inner.claim();
      return tryToMove(address);
    }
  }

  private boolean tryToMove(long address) {
    lacksPlace = false;
    return compactor.moveOut(address, () -> lacksPlace = true);
  }

  private long tryOnce() {
    try {
      return attempt.getAsLong();
    } catch (Refusal stillNoRoom) {
      return 0;
    }
  }

  @Override
  public void close() {
    FencedSpans held = room;
    room = null;
    if (turn != null) {
      turn.release();
      turn = null;
    }
    if (held != null) {
      held.close();
    }
  }
}
