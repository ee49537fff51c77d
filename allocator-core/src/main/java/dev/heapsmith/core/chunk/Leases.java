package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkState;

import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.function.Supplier;

/**
 * Keeps memory mapped for arenas. Their segments have the arena's scope in place of their chunk's,
 * so nothing else would stop them from outliving it. A lease ends by running what it returned.
 */
public final class Leases {
  private static final int STRIPES = 16;

  /** Integers between two counters: 128 bytes, so that two threads' arenas share no cache line. */
  private static final int SPACING = 32;

  private final Chunks chunks;
  private final AtomicIntegerArray open = new AtomicIntegerArray((STRIPES + 1) * SPACING);
  private volatile boolean shut;

  Leases(Chunks chunks) {
    this.chunks = chunks;
  }

  /** Keeps the heap open, with those that it is nested in. */
  public Runnable onHeap() {
    int stripe = (1 + ((int) Thread.currentThread().threadId() & (STRIPES - 1))) * SPACING;
    Runnable end = () -> open.decrementAndGet(stripe);
    open.incrementAndGet(stripe);
    if (shut) {
      // A close is counting the leases, or has succeeded.
      end.run();
      synchronized (chunks) {
        chunks.checkOpen();
        open.incrementAndGet(stripe);
      }
    }
    NestedSource parent = chunks.family.parent();
    return parent == null ? end : andThen(end, () -> parent.lease(0));
  }

  /** Keeps a live block's chunk, even if the block is wrongly freed, and whatever it lies in. */
  public Runnable onBlock(long address) {
    HeldChunk chunk;
    synchronized (chunks) {
      chunks.enter();
      chunk = chunks.find(address);
      checkState(chunk != null, "%s has given back the memory at %s", chunks, address);
      chunk.pins++;
    }
    Runnable end =
        () -> {
          synchronized (chunks) {
            chunk.pins--;
            chunks.noteNews();
            chunks.purger.noteMaybeUnwanted();
          }
          chunks.purger.releaseUnwanted();
        };
    NestedSource lender = chunk.lender;
    return lender == null ? end : andThen(end, () -> lender.lease(address));
  }

  static Runnable andThen(Runnable first, Supplier<Runnable> lease) {
    try {
      Runnable second = lease.get();
      return () -> {
        first.run();
        second.run();
      };
    } catch (RuntimeException | Error e) {
      first.run();
      throw e;
    }
  }

  /** Closes the heap, under its lock, unless there is a lease. */
  void shut() {
    shut = true;
    try {
      for (int stripe = SPACING; stripe < open.length(); stripe += SPACING) {
        checkState(
            open.get(stripe) == 0,
            "%s cannot close while an arena is open on it, or on a heap nested in it",
            chunks);
      }
      chunks.needsRepair = true;
      chunks.closed = true;
    } finally {
      shut = chunks.closed;
    }
  }
}
