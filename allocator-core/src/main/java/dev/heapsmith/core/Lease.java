package dev.heapsmith.core;

import dev.heapsmith.Heap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps memory mapped for an arena. Its segments have the arena's scope in place of their chunk's,
 * so nothing else would stop them from outliving the memory.
 *
 * @param chunk the one that is pinned, if any
 */
record Lease(@Nullable Chunk chunk, Runnable end) {
  /**
   * Keeps a heap open, with those that it is nested in.
   *
   * @param address a live block whose chunk must stay even if the block is wrongly freed, or 0
   */
  static Lease on(Heap heap, long address) {
    Heap innermost = innermost(heap);
    return innermost instanceof ChunkedHeap ours
        ? ours.lease(address)
        : new Lease(null, innermost.openArena()::close);
  }

  /** Returns the heap under all of core's decorators. */
  static Heap innermost(Heap heap) {
    return heap instanceof DecoratingHeap decorator ? innermost(decorator.inner) : heap;
  }

  boolean covers(long address) {
    return chunk != null && chunk.contains(address);
  }
}
