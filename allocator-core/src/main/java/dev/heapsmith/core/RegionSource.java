package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Deals out one fixed region, lowest address first. */
final class RegionSource implements MemorySource {
  private final MemorySegment region;
  private final long capacity;

  // Both map a range's start to its end.
  private final NavigableMap<Long, Long> free = new TreeMap<>();
  private final Map<Long, Long> lent = new HashMap<>();

  RegionSource(MemorySegment region) {
    this.region = region;
    long end = region.address() + region.byteSize();
    capacity = Math.max(0, end - Alignments.up(region.address(), Alignments.GRANULE));
    addFree(end - capacity, end);
  }

  @Override
  public synchronized @Nullable MemorySegment acquire(long size, long alignment) {
    checkArgument(size > 0 && LongMath.isPowerOfTwo(alignment), "bad size or alignment");
    for (Map.Entry<Long, Long> range : free.entrySet()) {
      long start = range.getKey();
      long end = range.getValue();
      if (size <= capacity && Alignments.fits(start, end, size, alignment)) {
        long address = Alignments.up(start, alignment);
        lend(start, address, address + size, end);
        return region.asSlice(address - region.address(), size);
      }
    }
    return null;
  }

  private void lend(long freeStart, long start, long end, long freeEnd) {
    free.remove(freeStart);
    addFree(freeStart, start);
    addFree(end, freeEnd);
    lent.put(start, end);
  }

  @Override
  public synchronized void release(MemorySegment chunk) {
    long start = chunk.address();
    long end = start + chunk.byteSize();
    checkArgument(lent.remove(start, end), "%s is not from this source", chunk);
    Map.Entry<Long, Long> below = free.lowerEntry(start);
    Long above = free.remove(end);
    addFree(
        below != null && below.getValue() == start ? below.getKey() : start,
        above != null ? above : end);
  }

  private void addFree(long start, long end) {
    if (start < end) {
      free.put(start, end);
    }
  }

  @Override
  public long capacity() {
    return capacity;
  }
}
