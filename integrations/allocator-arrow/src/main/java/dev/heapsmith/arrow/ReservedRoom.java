package dev.heapsmith.arrow;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;

/**
 * Keeps room in a heap for what one root's descendants have reserved and not yet allocated.
 *
 * <p>Arrow counts the bytes that were asked for, and blocks are larger. By Arrow's accounts alone,
 * the difference would come out of the reservations.
 */
final class ReservedRoom {
  private final Heap heap;
  private final AtomicLong bufferBytes = new AtomicLong();

  ReservedRoom(Heap heap) {
    this.heap = heap;
  }

  void noteFreed(long bytes) {
    bufferBytes.addAndGet(-bytes);
  }

  /**
   * Allocates a block that Arrow has already accounted for, unless it takes others' room.
   *
   * @throws OutOfMemoryException if it would
   */
  long allocate(BufferAllocator accountant, long size, LongSupplier malloc) {
    // Counted at once, or other threads would take a request under way for a reservation.
    bufferBytes.addAndGet(size);
    long address = 0;
    try {
      address = allocateCounted(accountant, size, malloc);
      return address;
    } finally {
      noteFreed(address == 0 ? size : 0);
    }
  }

  private long allocateCounted(
      BufferAllocator accountant,
      long size,
      LongSupplier malloc) { // Heap.stats is slow, and is spared while the limit is far off.
    if (accountant.getRoot().getAllocatedMemory() < heap.config().maxSize() / 4
        || unallocatedBytes(accountant) <= 0
        || isWithinReservation(accountant)) {
      return malloc.getAsLong();
    }
    long reservedBefore = heap.stats().reservedBytes();
    long address = malloc.getAsLong();
    long allowed = heap.config().maxSize() - unallocatedBytes(accountant);
    HeapStats now = heap.stats();
    // The rest of a new chunk counts too, as the reserved buffers may be too large for it.
    // A small heap is all one chunk, which they share.
    boolean grewTooFar =
        heap.config().maxSize() > heap.config().chunkSize()
            && now.reservedBytes() > Math.max(allowed, reservedBefore)
            && now.reservedBytes() - heap.trim() > allowed;
    if (grewTooFar || now.usedBytes() > allowed) {
      heap.free(address);
      heap.trim();
      throw new OutOfMemoryException(
          heap + " cannot allocate " + size + " bytes: its room is reserved for other allocators");
    }
    return address;
  }

  private long unallocatedBytes(BufferAllocator accountant) {
    return accountant.getRoot().getAllocatedMemory() - bufferBytes.get();
  }

  private static boolean isWithinReservation(BufferAllocator accountant) {
    for (BufferAllocator each = accountant; each != null; each = each.getParentAllocator()) {
      if (each.getAllocatedMemory() <= each.getInitReservation()) {
        return true;
      }
    }
    return false;
  }
}
