package dev.heapsmith.handles.store;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.sync.Headroom;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;

/**
 * Allocates from a {@link Store}, and moves its blocks together: when it is asked to, and when a
 * request fails although its bytes are free.
 */
public final class Compactor {
  /**
   * A pass empties pages, the next the chunks that this has left sparse, and a third the
   * stragglers.
   */
  private static final int MAX_PASSES = 3;

  /**
   * Blocks need somewhere to move to. So the handler evicts until this fraction of the heap is
   * free, or it has freed as much as is asked for.
   */
  private static final int SPARE_DIVISOR = 32;

  /** Evicting this much is quick, and often makes room with no move at all. */
  private static final long CHEAP_TO_EVICT = 256 * 1024;

  /** With this fraction free and still no room to be cleared, all blocks are moved together. */
  private static final int SHATTERED_DIVISOR = 8;

  private static final long SMALL_REQUEST = 4096;
  private static final long LARGE_REQUEST = 64 * 1024;
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(1);

  /** Room for a small request is cleared for many like it. */
  private static final long ROOM_FOR_SMALL = 16 * 1024;

  /** Each try clears other room, in case a block is pinned or finds no place. */
  private static final int MAX_CLEARINGS = 4;

  private final Store store;
  private final InnerHeap blocks;
  private final Heap heap;
  private final Owner owner;
  private final Owner.Mover relocate;
  private final Owner.Mover moveElsewhere;
  private final Semaphore turnOfSmall = new Semaphore(1, true);
  private final Semaphore turnOfLarge = new Semaphore(1, true);

  /** The free bytes at which passes last failed to help, or 0. */
  private volatile long futileAt;

  private volatile long pinsWhenFutile;

  public Compactor(Store store, Owner owner) {
    this.store = store;
    this.owner = owner;
    blocks = store.blocks;
    heap = blocks.heap();
    relocate = address -> counted(address, heap.relocate(address));
    moveElsewhere = address -> counted(address, blocks.moveElsewhere(address));
  }

  private long counted(long before, long after) {
    if (after != before) {
      store.owned.movedBytes.add(heap.sizeOf(after));
    }
    return after;
  }

  /** Runs some compaction, and books its time. */
  private long timed(LongSupplier work) {
    long movedBefore = store.owned.movedBytes.sum();
    long start = System.nanoTime();
    try {
      return work.getAsLong();
    } finally {
      long nanos = System.nanoTime() - start;
      store.owned.compactionNanos.add(nanos);
      HeapEvents.compacted(
          heap.config().name(),
          store.owned.movedBytes.sum() - movedBefore,
          nanos,
          store.openPins());
    }
  }

  /** Returns a new block, or 0 if the handler says {@code RETURN_NULL} to a request of a size. */
  public long take(long size, long bytes, long alignment) {
    try {
      return blocks.take(bytes, alignment);
    } catch (Refusal refusal) {
      return withHandler(size, bytes, () -> blocks.take(bytes, alignment));
    }
  }

  /** Like {@link #take}, but returns 0 where that would call the handler. */
  public long tryTake(long size, long bytes, long alignment) {
    return store.owned.withoutHandler(
        size, new Request(bytes, () -> blocks.take(bytes, alignment)));
  }

  /** Like {@link #take}, for any attempt that needs a block of some bytes. */
  public long withHandler(long size, long bytes, LongSupplier attempt) {
    return store.owned.withHandler(size, new Request(bytes, attempt));
  }

  /** Moves all blocks together, and returns the bytes that went back to the source. */
  public long compact() {
    return timed(
        () -> {
          long before = heap.stats().reservedBytes();
          for (int pass = 0; pass < MAX_PASSES && pass(); pass++) {
            heap.trim();
          }
          heap.trim();
          return Math.max(0, before - heap.stats().reservedBytes());
        });
  }

  /** Runs a part of a pass that the owner has chosen. */
  public long step(ToLongFunction<Owner.Mover> part) {
    Headroom.ensure();
    return timed(() -> part.applyAsLong(relocate));
  }

  private boolean pass() {
    Headroom.ensure();
    blocks.replanCompaction();
    return owner.moveAll(relocate);
  }

  /**
   * An attempt that makes room when it is refused, if enough is free for that to work. It is
   * repeated as the handler frees more.
   */
  private final class Request implements LongSupplier {
    private final long size;
    private final LongSupplier attempt;
    private long leastFree = Long.MAX_VALUE;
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
      long free = most - blocks.usedBytes();
      long spare = size > most / SPARE_DIVISOR / 2 ? size / 4 : most / SPARE_DIVISOR;
      leastFree = Math.min(leastFree, free);
      long enough = Math.min(size + spare, leastFree + Math.max(size, CHEAP_TO_EVICT));
      if (free < Math.max(enough, freeAtLastFailure + size / 4)) {
        return 0;
      }
      long room = size > SMALL_REQUEST ? size : Math.max(size, Math.min(ROOM_FOR_SMALL, spare));
      boolean canClear = blocks.canClearRoom() && owner.knowsBlocksByAddress();
      long result = canClear ? retryAfterClearings(room, refusal.alignment(), attempt) : 0;
      if (result == 0 && free >= size + (canClear ? most / SHATTERED_DIVISOR : spare)) {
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
      return timed(
          () -> {
            // Whoever had the turn before may have made room for many.
            long result = tryOnce(attempt);
            Set<Long> stuck = new HashSet<>();
            for (int i = 0; result == 0 && i < MAX_CLEARINGS; i++) {
              result =
                  blocks.clearRoom(room, alignment, stuck, address -> moveOut(address, room))
                      ? tryOnce(attempt)
                      : 0;
            }
            return result;
          });
    } finally {
      turn.release(hasTurn ? 1 : 0);
    }
  }

  /**
   * Moves a block out of room that is being cleared. If a middling one finds no gap, room is
   * cleared for it in turn, as the free bytes of a full cache lie mostly between its small blocks.
   */
  private boolean moveOut(long address, long room) {
    if (owner.moveOut(address, moveElsewhere)) {
      return true;
    }
    long size = store.sizeIfLive(address);
    return size > SMALL_REQUEST
        && size < room / 2
        && blocks.clearRoom(
            size, Alignments.GRANULE, new HashSet<>(), inTheWay -> moveOut(inTheWay, size))
        && owner.moveOut(address, moveElsewhere);
  }

  /** The last resort, whose work is in proportion to the heap. Returns 0 if it has not helped. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A race only makes one pass come sooner or later.
  private long retryAfterPasses(long free, long patience, LongSupplier attempt) {
    futileAt = Math.min(futileAt, free);
    if (futileAt != 0 && free < futileAt + patience && store.openPins() >= pinsWhenFutile) {
      return 0;
    }
    long result =
        timed(
            () -> {
              long found = 0;
              for (int i = 0; found == 0 && i < MAX_PASSES && pass(); i++) {
                found = tryOnce(attempt);
              }
              return found;
            });
    futileAt = result == 0 ? free : 0;
    pinsWhenFutile = store.openPins();
    return result;
  }

  private static long tryOnce(LongSupplier attempt) {
    try {
      return attempt.getAsLong();
    } catch (Refusal stillNoRoom) {
      return 0;
    }
  }
}
