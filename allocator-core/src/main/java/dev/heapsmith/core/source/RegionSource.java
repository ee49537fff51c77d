package dev.heapsmith.core.source;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Deals out one fixed region, lowest address first. */
public final class RegionSource implements Contiguous {
  private final MemorySegment region;
  private final long capacity;

  @GuardedBy("this")
  private final FreeRanges free = new FreeRanges();

  @GuardedBy("this")
  private final Map<Long, Long> sizeByStart = new HashMap<>();

  public RegionSource(MemorySegment region) {
    this.region = region;
    long end = region.address() + region.byteSize();
    capacity = Math.max(0, end - Alignments.up(region.address(), Alignments.GRANULE));
    free.give(end - capacity, end);
  }

  @Override
  public synchronized @Nullable MemorySegment acquire(long size, long alignment) {
    checkArgument(size > 0 && LongMath.isPowerOfTwo(alignment), "bad size or alignment");
    long start = size <= capacity ? free.take(size, alignment) : 0;
    if (start == 0) {
      return null;
    }
    sizeByStart.put(start, size);
    return region.asSlice(start - region.address(), size);
  }

  /** Deals out given bytes, which must be free. */
  public synchronized MemorySegment acquireAt(long start, long size) {
    checkArgument(free.takeAt(start, start + size), "the bytes at %s are not free", start);
    sizeByStart.put(start, size);
    return region.asSlice(start - region.address(), size);
  }

  @Override
  public synchronized void release(MemorySegment chunk) {
    Long start = chunk.address();
    checkArgument(
        sizeByStart.getOrDefault(start, -1L) == chunk.byteSize(),
        "%s is not from this source",
        chunk);
    free.give(start, start + chunk.byteSize());
    sizeByStart.remove(start);
  }

  @Override
  public synchronized @Nullable MemorySegment resize(
      MemorySegment chunk, long size, long alignment) {
    long start = chunk.address();
    if (size > chunk.byteSize() && !free.takeAt(start + chunk.byteSize(), start + size)) {
      return null;
    }
    free.give(start + size, start + chunk.byteSize());
    sizeByStart.put(start, size);
    return region.asSlice(start - region.address(), size);
  }

  @Override
  public long capacity() {
    return capacity;
  }

  @Override
  public synchronized long freeBelow(long start) {
    return free.mergedStart(start);
  }

  @Override
  public synchronized long freeAbove(long end) {
    return free.mergedEnd(end);
  }

  @Override
  public long prepareFor(long bytes) {
    return region.address() + region.byteSize();
  }
}
