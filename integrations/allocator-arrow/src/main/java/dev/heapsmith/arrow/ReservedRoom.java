package dev.heapsmith.arrow;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;

/**
 * Keeps room in a heap for the reservations that Arrow does not announce, and that so cannot be
 * backed: an {@code AllocationReservation} shows only in the root's accounts. This is best effort,
 * as the room may be fragmented.
 *
 * <p>Arrow counts the bytes that were asked for, and blocks are larger. By Arrow's accounts alone,
 * the difference would come out of those reservations.
 */
final class ReservedRoom {
  private final Heap heap;
  private final Reservations backed;
  private final AtomicLong bufferBytes = new AtomicLong();

  ReservedRoom(Heap heap, Reservations backed) {
    this.heap = heap;
    this.backed = backed;
  }

  void noteFreed(long bytes) {
    bufferBytes.addAndGet(-bytes);
  }

  /**
   * Allocates what Arrow has already accounted for, unless it takes others' room.
   *
   * @throws OutOfMemoryException if it would
   */
  Extent allocate(BufferAllocator accountant, long size) {
    // Counted at once, or other threads would take a request under way for a reservation.
    bufferBytes.addAndGet(size);
    Extent extent = null;
    try {
      extent = backed.tryTakeReserved(accountant, size);
      extent = extent != null ? extent : takeUnreserved(accountant, size);
      return extent;
    } finally {
      noteFreed(extent == null ? size : 0);
    }
  }

  private Extent takeUnreserved(BufferAllocator accountant, long size) {
    // Heap.stats is slow, and is spared while the limit is far off.
    if (accountant.getRoot().getAllocatedMemory() < heap.config().maxSize() / 4
        || unallocatedBytes(accountant) <= 0
        || isWithinReservation(accountant)) {
      return backed.take(accountant, size);
    }
    long reservedBefore = heap.stats().reservedBytes();
    Extent extent = backed.take(accountant, size);
    long allowed = heap.config().maxSize() - unallocatedBytes(accountant);
    HeapStats now = heap.stats();
    // The rest of a new chunk counts too, as the reserved buffers may be too large for it.
    // A small heap is all one chunk, which they share.
    boolean grewTooFar =
        heap.config().maxSize() > heap.config().chunkSize()
            && now.reservedBytes() > Math.max(allowed, reservedBefore)
            && now.reservedBytes() - heap.trim() > allowed;
    if (grewTooFar || now.usedBytes() > allowed) {
      backed.free(extent);
      heap.trim();
      throw new OutOfMemoryException(
          heap + " cannot allocate " + size + " bytes: its room is reserved for other allocators");
    }
    return extent;
  }

  private long unallocatedBytes(BufferAllocator accountant) {
    return accountant.getRoot().getAllocatedMemory() - bufferBytes.get() - backed.unusedBytes();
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
