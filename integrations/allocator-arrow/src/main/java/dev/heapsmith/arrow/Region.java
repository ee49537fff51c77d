package dev.heapsmith.arrow;

import static dev.heapsmith.arrow.HeapAllocationManagerFactory.ALIGNMENT;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Memory that backs a reservation, and is cut into extents by best fit. Its records lie on the Java
 * heap, so every byte of it can be handed out.
 *
 * <p>Once closed, it returns its memory as soon as it can: gap by gap if it lies in another region,
 * and all at once if it is a block of the heap. {@link #giveBack} and {@link #close} return the
 * extents that the caller must free for that.
 */
final class Region {
  private record Gap(long address, long size) {
    long end() {
      return address + size;
    }
  }

  private final NavigableMap<Long, Gap> gapsByAddress = new TreeMap<>();
  private final NavigableSet<Gap> gapsBySize =
      new TreeSet<>(Comparator.comparingLong(Gap::size).thenComparingLong(Gap::address));
  private Extent memory;
  private long usedBytes;
  private boolean isClosed;

  Region(Extent memory) {
    this.memory = memory;
    add(new Gap(memory.address(), memory.size()));
  }

  synchronized boolean isBlockOfHeap() {
    return memory.region() == null;
  }

  synchronized long size() {
    return memory.size();
  }

  /** Follows its block to a new address. Only the holder of the whole region may call this. */
  synchronized void moveTo(long address) {
    memory = new Extent(address, memory.size(), null);
  }

  /** Returns null if no gap is large enough. */
  synchronized @Nullable Extent tryTake(long size) {
    long taken = footprintOf(size);
    Gap gap = size > memory.size() ? null : gapsBySize.ceiling(new Gap(0, taken));
    if (gap == null) {
      return null;
    }
    remove(gap);
    if (gap.size > taken) {
      add(new Gap(gap.address + taken, gap.size - taken));
    }
    usedBytes += taken;
    return new Extent(gap.address, size, this);
  }

  synchronized List<Extent> giveBack(Extent extent) {
    long start = extent.address();
    long end = start + footprintOf(extent.size());
    usedBytes -= end - start;
    Map.Entry<Long, Gap> below = gapsByAddress.lowerEntry(start);
    if (below != null && below.getValue().end() == start) {
      start = below.getKey();
      remove(below.getValue());
    }
    Gap above = gapsByAddress.get(end);
    if (above != null) {
      end = above.end();
      remove(above);
    }
    add(new Gap(start, end - start));
    return removeReturnable();
  }

  synchronized List<Extent> close() {
    isClosed = true;
    return removeReturnable();
  }

  private List<Extent> removeReturnable() {
    if (!isClosed || (isBlockOfHeap() && usedBytes > 0)) {
      return List.of();
    }
    List<Extent> gaps =
        gapsBySize.stream().map(gap -> new Extent(gap.address, gap.size, memory.region())).toList();
    gapsBySize.clear();
    gapsByAddress.clear();
    return gaps;
  }

  // Arrow does not round the size of an AllocationReservation's buffer, which may even be 0.
  private static long footprintOf(long size) {
    return Math.max(1, Math.ceilDiv(size, ALIGNMENT)) * ALIGNMENT;
  }

  private void add(Gap gap) {
    gapsByAddress.put(gap.address, gap);
    gapsBySize.add(gap);
  }

  private void remove(Gap gap) {
    gapsByAddress.remove(gap.address);
    gapsBySize.remove(gap);
  }
}
