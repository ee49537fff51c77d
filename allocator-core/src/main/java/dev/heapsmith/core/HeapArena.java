package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkState;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** A confined arena whose memory is blocks of a heap. The JDK's own arena supplies the scope. */
final class HeapArena implements Arena {
  private final AbstractHeap heap;
  private final Thread owner = Thread.currentThread();
  private final Arena lifetime = Arena.ofConfined();
  private final List<Lease> leases = new ArrayList<>();
  private long[] blocks = new long[8];
  private int blockCount;

  HeapArena(AbstractHeap heap) {
    this.heap = heap;
    // If native access is denied, fail here and not with a block in hand.
    scoped(MemorySegment.NULL);
    leases.add(Lease.on(heap, 0));
  }

  @Override
  public MemorySegment allocate(long size, long alignment) {
    if (Thread.currentThread() != owner) {
      throw new WrongThreadException("this arena belongs to " + owner);
    }
    checkAlive();
    MemorySegment block = heap.allocateOrThrow(size, alignment);
    if (!scope().isAlive()) {
      // The error handler closed it.
      heap.free(block);
      checkAlive();
    }
    if (blockCount == blocks.length) {
      blocks = Arrays.copyOf(blocks, 2 * blockCount);
    }
    blocks[blockCount++] = block.address();
    if (!leases.getLast().covers(block.address())) {
      leases.add(Lease.on(heap, block.address()));
    }
    return scoped(block);
  }

  private void checkAlive() {
    checkState(scope().isAlive(), "this arena is closed");
  }

  @SuppressWarnings("restricted")
  private MemorySegment scoped(MemorySegment block) {
    return block.reinterpret(lifetime, null);
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  @Override
  public void close() {
    boolean wasAlive = scope().isAlive();
    try {
      lifetime.close();
    } finally {
      // A cleanup action that throws still ends the scope; a wrong thread or a native call does
      // not.
      if (wasAlive && Thread.currentThread() == owner && !scope().isAlive()) {
        freeAll();
      }
    }
  }

  private void freeAll() {
    RuntimeException first = null;
    while (blockCount > 0) {
      try {
        heap.free(blocks[--blockCount]);
      } catch (RuntimeException e) {
        first = first == null ? e : first;
      }
    }
    leases.forEach(lease -> lease.end().run());
    if (first != null) {
      throw first;
    }
  }
}
