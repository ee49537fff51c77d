package dev.heapsmith.arrow;

import dev.heapsmith.Heap;
import org.apache.arrow.memory.AllocationListener;
import org.apache.arrow.memory.AllocationReservation;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.rounding.RoundingPolicy;
import org.jspecify.annotations.Nullable;

/**
 * A root whose accounts are limited to a heap's {@code max-size}, so that Arrow measures
 * reservations and headroom against it. A heap does not announce a new limit, so requests look.
 */
final class HeapRootAllocator extends RootAllocator {
  private final Heap heap;
  private final Reservations reservations;
  private volatile long ownLimit = Long.MAX_VALUE;

  HeapRootAllocator(Heap heap, AllocationListener listener) {
    Rounding rounding = new Rounding();
    Reservations backed = new Reservations(heap);
    super(
        configBuilder()
            .allocationManagerFactory(
                new HeapAllocationManagerFactory(heap, backed, new ReservedRoom(heap, backed)))
            .maxAllocation(heap.config().maxSize())
            .listener(new HeapListener(heap, listener))
            .roundingPolicy(rounding)
            .build());
    this.heap = heap;
    reservations = backed;
    rounding.root = this;
  }

  Reservations reservations() {
    return reservations;
  }

  /** Every descendant inherits this, and asks it first for each buffer: no other hook is so. */
  private static final class Rounding implements RoundingPolicy {
    private static final long STEP = HeapAllocationManagerFactory.ALIGNMENT;

    private volatile @Nullable HeapRootAllocator root;

    @Override
    public long getRoundedSize(long size) {
      if (root != null) {
        root.followHeap();
      }
      return Math.max(size, (size + STEP - 1) & -STEP);
    }
  }

  // Whoever sets a limit looks again, as a racing thread may have set a newer one just before.
  void followHeap() {
    for (long limit; (limit = Math.min(ownLimit, heap.config().maxSize())) != super.getLimit(); ) {
      super.setLimit(limit);
    }
  }

  @Override
  public void setLimit(long limit) {
    ownLimit = limit;
    followHeap();
  }

  @Override
  public long getLimit() {
    followHeap();
    return super.getLimit();
  }

  @Override
  public long getHeadroom() {
    followHeap();
    return super.getHeadroom();
  }

  @Override
  public AllocationReservation newReservation() {
    followHeap();
    return super.newReservation();
  }

  @Override
  public BufferAllocator newChildAllocator(
      String name, AllocationListener listener, long reservation, long limit) {
    followHeap();
    return super.newChildAllocator(
        name,
        listener instanceof HeapListener ? listener : new HeapListener(heap, listener),
        reservation,
        limit);
  }
}
