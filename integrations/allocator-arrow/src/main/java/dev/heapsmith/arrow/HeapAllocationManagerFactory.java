package dev.heapsmith.arrow;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.AllocationManager;
import org.apache.arrow.memory.AllocationOutcome;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/**
 * Serves Arrow's buffers from a heap, aligned to 64 bytes. When the heap is full, its handler runs,
 * then the allocator's {@link AllocationListener#onFailedAllocation}, and then Arrow's {@link
 * OutOfMemoryException} is thrown.
 *
 * <p>Arrow reaches memory by raw address, so the heap must outlive every buffer. Arrow also needs
 * {@code --add-opens=java.base/java.nio=ALL-UNNAMED}, whatever its allocator.
 */
public final class HeapAllocationManagerFactory implements AllocationManager.Factory {
  static final long ALIGNMENT = 64;

  private final Heap heap;
  private final Reservations reservations;
  private final @Nullable ReservedRoom reservedRoom;
  private final ArrowBuf empty = new ArrowBuf(ReferenceManager.NO_OP, null, 0, 0);

  /** Creates a factory, for a {@link RootAllocator} with a listener or a limit of its own. */
  public HeapAllocationManagerFactory(Heap heap) {
    this(heap, new Reservations(heap), null);
  }

  HeapAllocationManagerFactory(
      Heap heap, Reservations reservations, @Nullable ReservedRoom reservedRoom) {
    this.heap = requireNonNull(heap, "heap");
    this.reservations = reservations;
    this.reservedRoom = reservedRoom;
  }

  /**
   * Returns a root allocator on a heap, to be closed before the heap is. Its limit is the heap's,
   * and Arrow measures reservations and headroom against that. A child's initial reservation is
   * taken from the heap as the child is created. It rounds sizes to 64 bytes, and not to powers of
   * two.
   */
  public static RootAllocator rootAllocator(Heap heap) {
    return rootAllocator(heap, AllocationListener.NOOP);
  }

  /** Like {@link #rootAllocator(Heap)}, with a listener that may spill when the heap is full. */
  public static RootAllocator rootAllocator(Heap heap, AllocationListener listener) {
    return new HeapRootAllocator(heap, listener);
  }

  /** Returns the heap that the buffers are blocks of. */
  public Heap heap() {
    return heap;
  }

  // The block comes first: a manager registers with its allocator as it is constructed.
  @Override
  public AllocationManager create(BufferAllocator accountant, long size) {
    Extent extent = allocateOrSpill(accountant, size);
    try {
      return new Block(accountant, extent);
    } catch (RuntimeException | Error e) {
      free(extent);
      throw e;
    }
  }

  // One more try, as Arrow makes at a limit of its own.
  private Extent allocateOrSpill(BufferAllocator accountant, long size) {
    try {
      return allocate(accountant, size);
    } catch (OutOfMemoryException full) {
      if (!accountant.getListener().onFailedAllocation(size, refusalOf(size))) {
        throw full;
      }
      return allocate(accountant, size);
    }
  }

  /** Only Arrow can make an outcome, so this asks an allocator that may hold nothing. */
  private AllocationOutcome refusalOf(long size) {
    List<AllocationOutcome> outcomes = new ArrayList<>();
    AllocationListener collector =
        new AllocationListener() {
          @Override
          public boolean onFailedAllocation(long refused, AllocationOutcome outcome) {
            outcomes.add(outcome);
            return false;
          }
        };
    try (RootAllocator none =
        new RootAllocator(
            RootAllocator.configBuilder()
                .allocationManagerFactory(this)
                .listener(collector)
                .maxAllocation(0)
                .build())) {
      throw new AssertionError(none.buffer(size));
    } catch (OutOfMemoryException expected) {
      return outcomes.getFirst();
    }
  }

  private Extent allocate(BufferAllocator accountant, long size) {
    return reservedRoom == null ? reservations.take(size) : reservedRoom.allocate(accountant, size);
  }

  private void free(Extent extent) {
    reservations.free(extent);
    if (reservedRoom != null) {
      reservedRoom.noteFreed(extent.size());
    }
  }

  @Override
  public ArrowBuf empty() {
    return empty;
  }

  private final class Block extends AllocationManager {
    private final Extent extent;

    Block(BufferAllocator accountant, Extent extent) {
      super(accountant);
      this.extent = extent;
    }

    /** Arrow takes this off its accounts at release, so it is what was asked for, and no more. */
    @Override
    public long getSize() {
      return extent.size();
    }

    @Override
    protected long memoryAddress() {
      return extent.address();
    }

    @Override
    protected void release0() {
      free(extent);
    }
  }
}
