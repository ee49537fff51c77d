package dev.heapsmith.handles.store;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.sync.Headroom;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * Allocates from a {@link Store}, and moves its blocks together: when it is asked to, and for a
 * {@link Request} that finds no room.
 */
public final class Compactor {
  /**
   * A pass empties pages, the next the chunks that this has left sparse, and a third the
   * stragglers.
   */
  private static final int MAX_PASSES = 3;

  // Two, so that a small request never waits for a large one.
  final Semaphore turnOfSmall = new Semaphore(1);
  final Semaphore turnOfLarge = new Semaphore(1);

  final Store store;
  private final InnerHeap blocks;
  private final Heap heap;
  private final Owner owner;

  /** The free bytes at which passes last failed to help, or 0. */
  private volatile long futileAt;

  private volatile long pinsWhenFutile;

  public Compactor(Store store, Owner owner) {
    this.store = store;
    this.owner = owner;
    blocks = store.blocks();
    heap = blocks.heap();
  }

  /**
   * Returns a new block of some bytes, or 0 if the handler says {@code RETURN_NULL}.
   *
   * @param size what the user has asked for, which the handler is told
   */
  public long take(long size, long bytes, long alignment) {
    try {
      return blocks.take(bytes, alignment);
    } catch (Refusal refusal) {
      return withHandler(size, bytes, () -> blocks.take(bytes, alignment));
    }
  }

  /** Like {@link #take}, but returns 0 where that would call the handler. */
  public long tryTake(long size, long bytes, long alignment) {
    try (Request request = new Request(this, blocks, bytes, () -> blocks.take(bytes, alignment))) {
      return store.owned.withoutHandler(size, request);
    }
  }

  /** Like {@link #take}, for any attempt that needs a block of some bytes. */
  public long withHandler(long size, long bytes, LongSupplier attempt) {
    try (Request request = new Request(this, blocks, bytes, attempt)) {
      return store.owned.withHandler(size, request);
    }
  }

  /** Moves all blocks together, and returns the bytes that went back to the source. */
  public long compact() {
    return store.timed(
        () -> {
          long before = heap.stats().reservedBytes();
          for (int pass = 0; pass < MAX_PASSES && pass(); pass++) {
            heap.trim();
          }
          heap.trim();
          return Math.max(0, before - heap.stats().reservedBytes());
        });
  }

  /** Compacts while the heap holds more than its limit, and that gives memory back. */
  public void compactToLimit() {
    for (boolean helps = true; helps && heap.stats().reservedBytes() > heap.config().maxSize(); ) {
      helps = compact() > 0;
    }
  }

  /**
   * Runs a part of a pass that the owner has chosen, which returns whether it has ended the pass.
   * Returns the bytes that then went back to the source.
   */
  public long step(Predicate<Owner.Mover> part) {
    Headroom.ensure();
    return store.timed(
        () -> store.withSourceBarred(() -> part.test(this::relocate)) ? heap.trim() : 0);
  }

  private boolean pass() {
    Headroom.ensure();
    blocks.replanCompaction();
    return store.withSourceBarred(() -> owner.moveAll(this::relocate));
  }

  /** The last resort, whose work is in proportion to the heap. Returns 0 if it has not helped. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A race only makes one pass come sooner or later.
  long retryAfterPasses(long free, long patience, LongSupplier attempt) {
    futileAt = Math.min(futileAt, free);
    if (futileAt != 0 && free < futileAt + patience && store.openPins() >= pinsWhenFutile) {
      return 0;
    }
    long result = 0;
    for (int i = 0; result == 0 && i < MAX_PASSES && store.timed(() -> pass() ? 1 : 0) != 0; i++) {
      result = attempt.getAsLong();
    }
    futileAt = result == 0 ? free : 0;
    pinsWhenFutile = store.openPins();
    return result;
  }

  private long relocate(long address) {
    return store.counted(address, heap::relocate);
  }

  /** Returns the most that the heap can hold, as far as a refusal tells. */
  long mostBytesAfter(Refusal refusal) {
    Memory memory = blocks.memory();
    // A region refuses also when it is only the heap's own chunks that are in the way.
    return refusal.reason() == AllocationFailure.Reason.LIMIT
        ? heap.config().maxSize()
        : memory != null && !memory.isFrozen() && memory.contiguousSource() != null
            ? memory.capacity()
            : heap.stats().reservedBytes();
  }

  /** Tells whether just the blocks in a request's way can be moved. */
  boolean canClear() {
    return blocks.canClearRoom() && owner.knowsBlocksByAddress();
  }

  /**
   * Returns the largest request for which some pins are sure to leave room, wherever they lie. Each
   * spoils less than the request's size on either side of it; the rest is a margin.
   */
  public static long largestSureRequest(long capacity, long pins, long pinnedBytes) {
    return (capacity / 2 - pinnedBytes) / (4 * (pins + 2));
  }

  /** Returns the pinned blocks if they could leave a request no room, and else none. */
  NavigableSet<Long> pinsInTheWayOf(long bytes) {
    long pins = store.openPins();
    return pins > 0 && canClear() && bytes > largestSureRequest(heap.config().maxSize(), pins, 0)
        ? owner.pinned()
        : new TreeSet<>();
  }

  /** Moves a block out of room that is being cleared, and returns whether it has gone. */
  boolean moveOut(long address, Runnable ifNoPlace) {
    Owner.Mover mover =
        from -> {
          long to = store.counted(from, blocks::moveElsewhere);
          if (to == from) {
            ifNoPlace.run();
          }
          return to;
        };
    return store.withSourceBarred(() -> owner.moveOut(address, mover))
        || store.sizeIfLive(address) == 0;
  }

  long sizeIfLive(long address) {
    return store.sizeIfLive(address);
  }
}
