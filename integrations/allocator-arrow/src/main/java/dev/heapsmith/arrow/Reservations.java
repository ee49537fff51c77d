package dev.heapsmith.arrow;

import static dev.heapsmith.arrow.HeapAllocationManagerFactory.ALIGNMENT;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.OutOfMemoryException;
import org.jspecify.annotations.Nullable;

/**
 * Backs the initial reservations of one root's descendants with memory that nobody else can get.
 * Counting free bytes would not do: they may come to lie in gaps that are too small.
 *
 * <p>An allocator gets a {@link Region} of the size that it reserves. Memory comes from the
 * allocator's own region, then from its ancestors', and then from the heap, which is the order in
 * which Arrow charges it. That goes for a buffer and for a descendant's region alike.
 *
 * <p>Arrow charges a buffer that exceeds a reservation only for the excess. So an unused region
 * grows into such a buffer, and shrinks back when that is released.
 *
 * <p>A buffer that was transferred can outlive its allocator, and then keeps a whole block of the
 * heap as an orphan. Later allocators fill the orphans' gaps before their own regions, or each
 * query that leaves a small result would leave one more orphan.
 */
final class Reservations {
  /** Where no gap holds a whole reservation, it is backed by regions down to this part of it. */
  private static final int SMALLEST_PART = 64;

  private final Heap heap;
  private final Map<BufferAllocator, List<Region>> regions = new ConcurrentHashMap<>();
  private final Set<Region> orphans = ConcurrentHashMap.newKeySet();

  Reservations(Heap heap) {
    this.heap = heap;
  }

  /**
   * Backs a new allocator's reservation. On failure {@link #release} must follow.
   *
   * @throws OutOfMemoryException if the heap has no room for it
   */
  void back(BufferAllocator child) {
    long size = child.getInitReservation() & -ALIGNMENT;
    List<Region> own = new CopyOnWriteArrayList<>();
    if (size == 0 || regions.putIfAbsent(child, own) != null) {
      return;
    }
    Extent whole = tryTakeReserved(child.getParentAllocator(), size);
    try {
      own.add(new Region(whole != null ? whole : take(size)));
    } catch (OutOfMemoryException noGapIsLargeEnough) {
      // Reservations that add up to the limit lack a few bytes, as the heap rounds its chunks.
      if (backInParts(child, size, own) > size / SMALLEST_PART) {
        throw noGapIsLargeEnough;
      }
    }
  }

  /** Returns the bytes for which there was no room. */
  private long backInParts(BufferAllocator child, long size, List<Region> own) {
    long missing = size;
    long part = size;
    while (missing > 0 && part >= Math.max(ALIGNMENT, size / SMALLEST_PART / 2)) {
      Extent extent = tryTakeReserved(child.getParentAllocator(), part);
      extent = extent != null ? extent : tryTake(part);
      if (extent == null) {
        // Most buffers' sizes are powers of two, and fill such parts with nothing left over.
        part = Long.highestOneBit(part - 1);
      } else {
        own.add(new Region(extent));
        missing -= part;
        part = Math.min(part, missing);
      }
    }
    return missing;
  }

  /** Gives up the regions of an allocator that has closed. */
  void release(BufferAllocator child) {
    List<Region> own = regions.remove(child);
    for (Region region : own == null ? List.<Region>of() : own) {
      if (region.isBlockOfHeap()) {
        orphans.add(region);
      }
      freeReturned(region, region.close());
    }
  }

  /** Returns how much of the backed reservations is not allocated, by Arrow's accounts. */
  long unusedBytes() {
    long unused = 0;
    for (BufferAllocator child : regions.keySet()) {
      unused += Math.max(0, child.getInitReservation() - child.getAllocatedMemory());
    }
    return unused;
  }

  /** Returns memory for an allocator that has a reservation or lies under one; or null. */
  @Nullable Extent tryTakeReserved(@Nullable BufferAllocator allocator, long size) {
    for (BufferAllocator each = allocator; each != null; each = each.getParentAllocator()) {
      List<Region> own = regions.get(each);
      if (own != null) {
        Extent extent = tryTakeFrom(orphans, size);
        extent = extent != null ? extent : tryTakeFrom(own, size);
        if (extent != null) {
          return extent;
        }
      }
    }
    return null;
  }

  private static @Nullable Extent tryTakeFrom(Iterable<Region> candidates, long size) {
    for (Region region : candidates) {
      Extent extent = region.tryTake(size);
      if (extent != null) {
        return extent;
      }
    }
    return null;
  }

  /**
   * Returns memory that nobody has reserved, and runs the heap's handler if there is none.
   *
   * @throws OutOfMemoryException if that does not help
   */
  Extent take(long size) {
    Extent extent = orphans.isEmpty() ? null : tryTake(size);
    return extent != null
        ? extent
        : new Extent(addressOrThrow(() -> heap.malloc(size, ALIGNMENT), size), size, null);
  }

  /** Like {@link #take(long)}, but grows an unused region of an allocator or its ancestors. */
  Extent take(BufferAllocator allocator, long size) {
    for (BufferAllocator each = allocator; each != null; each = each.getParentAllocator()) {
      for (Region region : regions.getOrDefault(each, List.of())) {
        Extent whole =
            region.isBlockOfHeap() && region.size() < size ? region.tryTake(region.size()) : null;
        if (whole != null) {
          try {
            return resize(region, whole, size);
          } catch (Throwable refused) {
            free(whole);
            throw refused;
          }
        }
      }
    }
    return take(size);
  }

  private Extent resize(Region region, Extent whole, long size) {
    long address = addressOrThrow(() -> heap.realloc(whole.address(), size), size);
    region.moveTo(address);
    return new Extent(address, size, region);
  }

  private Extent shrink(Region region, Extent grown) {
    try {
      return resize(region, grown, region.size());
    } catch (OutOfMemoryException noRoomToMove) {
      // The block stays as large as it is, and the region uses its start.
      return new Extent(grown.address(), region.size(), region);
    }
  }

  private long addressOrThrow(LongSupplier request, long size) {
    try {
      long address = request.getAsLong();
      if (address == 0) {
        throw new OutOfMemoryException(heap + " cannot allocate " + size + " bytes");
      }
      return address;
    } catch (HeapExhaustedException e) {
      throw new OutOfMemoryException(e.getMessage(), e);
    }
  }

  private @Nullable Extent tryTake(long size) {
    long address = heap.tryMalloc(size, ALIGNMENT);
    return address != 0 ? new Extent(address, size, null) : tryTakeFrom(orphans, size);
  }

  void free(Extent extent) {
    Region region = extent.region();
    if (region == null) {
      heap.free(extent.address());
    } else {
      freeReturned(
          region, region.giveBack(extent.size() > region.size() ? shrink(region, extent) : extent));
    }
  }

  private void freeReturned(Region region, List<Extent> returned) {
    for (Extent extent : returned) {
      orphans.remove(region);
      free(extent);
    }
  }
}
