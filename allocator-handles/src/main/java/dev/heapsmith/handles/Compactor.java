package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.sync.Headroom;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.function.LongUnaryOperator;

/**
 * Moves blocks together: when it is asked to, and when a request fails although its bytes are free.
 */
final class Compactor {
  /**
   * A pass empties pages, the next the chunks that this has left sparse, and a third the
   * stragglers.
   */
  private static final int MAX_PASSES = 3;

  /**
   * Blocks need somewhere to move to. So until this fraction of the heap is free, the handler
   * evicts.
   */
  private static final int SPARE_DIVISOR = 32;

  /** With this fraction free and still no room to be cleared, all blocks are moved together. */
  private static final int SHATTERED_DIVISOR = 8;

  private static final long SMALL_REQUEST = 4096;
  private static final long LARGE_REQUEST = 64 * 1024;
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

  /** Room for a small request is cleared for many like it. */
  private static final long ROOM_FOR_SMALL = 16 * 1024;

  /** Each try clears other room, in case a block is pinned or finds no place. */
  private static final int MAX_CLEARINGS = 4;

  private final InnerHeap store;
  private final Heap heap;
  private final HandleTable table;
  private final LongUnaryOperator relocate;
  private final LongUnaryOperator moveElsewhere;
  private final Semaphore turnOfSmall = new Semaphore(1);
  private final Semaphore turnOfLarge = new Semaphore(1);
  private final AtomicInteger cursor = new AtomicInteger();

  /** The free bytes at which passes last failed to help, or 0. */
  private volatile long futileAt;

  private volatile long pinsWhenFutile;

  @SuppressWarnings("UnnecessaryMethodReference")
  Compactor(InnerHeap store, HandleTable table) {
    this.store = store;
    heap = store.heap();
    this.table = table;
    relocate = heap::relocate;
    moveElsewhere = store::moveElsewhere;
  }

  long compact() {
    long before = heap.stats().reservedBytes();
    for (int pass = 0; pass < MAX_PASSES && pass(); pass++) {
      heap.trim();
    }
    heap.trim();
    return Math.max(0, before - heap.stats().reservedBytes());
  }

  long compact(int maxHandles) {
    checkArgument(maxHandles >= 0, "%s handles is negative", maxHandles);
    Headroom.ensure();
    for (int left = maxHandles; left > 0; left--) {
      int index = cursor.updateAndGet(last -> last + 1 < table.end() ? last + 1 : Entries.NONE);
      if (index == Entries.NONE) {
        return heap.trim();
      }
      table.relocate(index, relocate);
    }
    return 0;
  }

  private boolean pass() {
    Headroom.ensure();
    store.replanCompaction();
    boolean moved = false;
    for (int index = 0, end = table.end(); index < end; index++) {
      moved |= table.relocate(index, relocate);
    }
    return moved;
  }

  /**
   * Returns an attempt that makes room when it is refused, if enough is free for that to work. It
   * serves one request, and may be repeated as the handler frees more.
   */
  LongSupplier makingRoom(long size, LongSupplier attempt) {
    return new Request(size, attempt);
  }

  private final class Request implements LongSupplier {
    private final long size;
    private final LongSupplier attempt;
    private long freeAtLastFailure;

    Request(long size, LongSupplier attempt) {
      this.size = size;
      this.attempt = attempt;
    }

    @Override
    public long getAsLong() {
      try {
        return attempt.getAsLong();
      } catch (Refusal refusal) {
        long result = refusal.reason() == AllocationFailure.Reason.TOO_LARGE ? 0 : retry(refusal);
        if (result == 0) {
          throw refusal;
        }
        return result;
      }
    }

    /** Returns 0 if too little is free to make room, or that has not helped. */
    private long retry(Refusal refusal) {
      long most =
          refusal.reason() == AllocationFailure.Reason.LIMIT
              ? heap.config().maxSize()
              : heap.stats().reservedBytes();
      long free = most - store.usedBytes();
      long spare = size > most / SPARE_DIVISOR / 2 ? size / 4 : most / SPARE_DIVISOR;
      if (free < Math.max(size + spare, freeAtLastFailure + size / 2)) {
        return 0;
      }
      long room = size > SMALL_REQUEST ? size : Math.max(size, Math.min(ROOM_FOR_SMALL, spare));
      long result =
          table.hasTrailers() ? retryAfterClearings(room, refusal.alignment(), attempt) : 0;
      if (result == 0 && (!table.hasTrailers() || free > size + most / SHATTERED_DIVISOR)) {
        result = retryAfterPasses(free, spare, attempt);
      }
      if (result == 0) {
        freeAtLastFailure = free;
      }
      return result;
    }
  }

  /** Returns 0 if it has not helped. */
  private long retryAfterClearings(long room, long alignment, LongSupplier attempt) {
    // Many at once would take each other's gaps. The wait is bounded, as the source may be called.
    Semaphore turn = room > LARGE_REQUEST ? turnOfLarge : turnOfSmall;
    boolean hasTurn = Uninterruptibles.tryAcquireUninterruptibly(turn, LONGEST_WAIT);
    try {
      long result = 0;
      Set<Long> stuck = new HashSet<>();
      for (int i = 0; result == 0 && i < MAX_CLEARINGS; i++) {
        result =
            store.clearRoom(room, alignment, stuck, address -> moveOut(address, room))
                ? tryOnce(attempt)
                : 0;
      }
      return result;
    } finally {
      turn.release(hasTurn ? 1 : 0);
    }
  }

  /**
   * Moves a block out of room that is being cleared. If a middling one finds no gap, room is
   * cleared for it in turn, as the free bytes of a full cache lie mostly between its small blocks.
   */
  private boolean moveOut(long address, long room) {
    if (table.moveOut(address, moveElsewhere)) {
      return true;
    }
    long size = sizeIfLive(address);
    return size > SMALL_REQUEST
        && size < room / 2
        && store.clearRoom(
            size, Alignments.GRANULE, new HashSet<>(), inTheWay -> moveOut(inTheWay, size))
        && table.moveOut(address, moveElsewhere);
  }

  /** The last resort, whose work is in proportion to the heap. Returns 0 if it has not helped. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A race only makes one pass come sooner or later.
  private long retryAfterPasses(long free, long patience, LongSupplier attempt) {
    futileAt = Math.min(futileAt, free);
    if (futileAt != 0 && free < futileAt + patience && table.pins() >= pinsWhenFutile) {
      return 0;
    }
    long result = 0;
    for (int i = 0; result == 0 && i < MAX_PASSES && pass(); i++) {
      result = tryOnce(attempt);
    }
    futileAt = result == 0 ? free : 0;
    pinsWhenFutile = table.pins();
    return result;
  }

  private long sizeIfLive(long address) {
    try {
      return heap.sizeOf(address);
    } catch (InvalidBlockException freedMeanwhile) {
      return 0;
    }
  }

  private static long tryOnce(LongSupplier attempt) {
    try {
      return attempt.getAsLong();
    } catch (Refusal stillNoRoom) {
      return 0;
    }
  }
}
