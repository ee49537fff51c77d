package dev.heapsmith.arrow;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.AllocationOutcome;
import org.apache.arrow.memory.AllocationOutcomeDetails;
import org.apache.arrow.memory.BufferAllocator;

/**
 * Does the heap's part when Arrow refuses a request or adds a child, and tells another listener.
 */
record HeapListener(Heap heap, AllocationListener next) implements AllocationListener {
  // Arrow's accounts refuse a request at the heap's limit before the heap sees it, so the heap's
  // handler would otherwise never run.
  @Override
  public boolean onFailedAllocation(long size, AllocationOutcome outcome) {
    BufferAllocator refuser =
        outcome.getDetails().map(AllocationOutcomeDetails::getFailedAllocator).orElse(null);
    // getHeadroom also takes over a limit that the handler has raised.
    return (refuser instanceof HeapRootAllocator root
            && handlerMakesRoom(size)
            && root.getHeadroom() >= size)
        || next.onFailedAllocation(size, outcome);
  }

  private boolean handlerMakesRoom(long size) {
    if (size <= heap.config().maxSize() - heap.stats().usedBytes()) {
      // The heap is not full. Its room is reserved for others, and must not be taken even briefly.
      return false;
    }
    try {
      long block = heap.malloc(size, HeapAllocationManagerFactory.ALIGNMENT);
      heap.free(block);
      return block != 0;
    } catch (HeapExhaustedException stillFull) {
      return false;
    }
  }

  @Override
  public void onPreAllocation(long size) {
    next.onPreAllocation(size);
  }

  @Override
  public void onAllocation(long size) {
    next.onAllocation(size);
  }

  @Override
  public void onRelease(long size) {
    next.onRelease(size);
  }

  @Override
  public void onChildAdded(BufferAllocator parent, BufferAllocator child) {
    next.onChildAdded(parent, child);
    if (parent.getRoot() instanceof HeapRootAllocator root) {
      try {
        root.reservations().back(child);
      } catch (Throwable refused) {
        child.close();
        throw refused;
      }
    }
  }

  @Override
  public void onChildRemoved(BufferAllocator parent, BufferAllocator child) {
    if (parent.getRoot() instanceof HeapRootAllocator root) {
      root.reservations().release(child);
    }
    next.onChildRemoved(parent, child);
  }
}
