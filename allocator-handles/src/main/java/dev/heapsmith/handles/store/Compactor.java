package dev.heapsmith.handles.store;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.sync.Headroom;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import java.util.function.ToLongFunction;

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

  private final Store store;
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

  /**
   * Compacts while the heap holds more than its limit, and that gives memory back. Returns whether
   * it is then within the limit.
   */
  public boolean compactToLimit() {
    boolean helps = true;
    while (helps && isOverLimit()) {
      helps = compact() > 0;
    }
    return !isOverLimit();
  }

  /** Another thread may raise it at any time. */
  private boolean isOverLimit() {
    return heap.stats().reservedBytes() > store.owned.config().maxSize();
  }

  /** Runs a part of a pass that the owner has chosen. */
  public long step(ToLongFunction<Owner.Mover> part) {
    Headroom.ensure();
    return timed(() -> part.applyAsLong(this::relocate));
  }

  private boolean pass() {
    Headroom.ensure();
    blocks.replanCompaction();
    return owner.moveAll(this::relocate);
  }

  /** The last resort, whose work is in proportion to the heap. Returns 0 if it has not helped. */
  @SuppressWarnings("NonAtomicVolatileUpdate") // A race only makes one pass come sooner or later.
  long retryAfterPasses(long free, long patience, LongSupplier attempt) {
    futileAt = Math.min(futileAt, free);
    if (futileAt != 0 && free < futileAt + patience && store.openPins() >= pinsWhenFutile) {
      return 0;
    }
    long result = 0;
    for (int i = 0; result == 0 && i < MAX_PASSES && timed(() -> pass() ? 1 : 0) != 0; i++) {
      result = attempt.getAsLong();
    }
    futileAt = result == 0 ? free : 0;
    pinsWhenFutile = store.openPins();
    return result;
  }

  private long relocate(long address) {
    return counted(address, heap::relocate);
  }

  /** Returns the most that the heap can hold, as far as a refusal tells. */
  long mostBytesAfter(Refusal refusal) {
    // A file refuses also when the heap's own chunks are in the way.
    return refusal.reason() == AllocationFailure.Reason.LIMIT || store.file() != null
        ? heap.config().maxSize()
        : heap.stats().reservedBytes();
  }

  /** Tells whether just the blocks in a request's way can be moved. */
  boolean canClear() {
    return blocks.canClearRoom() && owner.knowsBlocksByAddress();
  }

  /** Moves a block out of room that is being cleared, and returns whether it has gone. */
  boolean moveOut(long address, Runnable ifNoPlace) {
    Owner.Mover mover =
        from -> {
          long to = counted(from, blocks::moveElsewhere);
          if (to == from) {
            ifNoPlace.run();
          }
          return to;
        };
    return owner.moveOut(address, mover) || store.sizeIfLive(address) == 0;
  }

  long sizeIfLive(long address) {
    return store.sizeIfLive(address);
  }

  boolean isClosed() {
    return store.isClosed();
  }

  private long counted(long address, Owner.Mover mover) {
    long size = heap.sizeOf(address);
    long after = mover.move(address);
    try {
      store.owned.movedBytes.add(after == address ? 0 : size);
    } catch (VirtualMachineError ignored) {
      // The owner must learn where the block is, even if the figure is then too low.
    }

    return after;
  }

  /** Runs some compaction, and books its time. */
  long timed(LongSupplier work) {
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
}
