package dev.heapsmith.core.source;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.math.LongMath;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The system's memory for one heap. A released chunk loses its pages, but its addresses stay mapped
 * and stay this heap's. So one scope serves all chunks, a release stops no thread, an access that
 * races with it cannot fault, and the process's count of mappings stays low.
 */
@SuppressWarnings("restricted")
public final class AddressSpace implements MemorySource {
  public static final long HUGE_PAGE = 2 << 20;

  private static final long LARGEST_STEP = 1L << 30;

  private record Region(long address, long size) {}

  private final Arena lifetime = Arena.ofShared();
  private final MemorySegment scoped = Posix.EVERYTHING.reinterpret(lifetime, null);

  @GuardedBy("this")
  private final List<Region> regions = new ArrayList<>();

  @GuardedBy("this")
  private final FreeRanges free = new FreeRanges();

  @GuardedBy("this")
  private long mappedBytes;

  @GuardedBy("this")
  private @Nullable Arena untilUnreachable;

  /** Returns every address, in the scope of this space's chunks. */
  public MemorySegment scoped() {
    return scoped;
  }

  /** Ends the scope, and with it every segment. Returns false while I/O holds one. */
  public synchronized boolean endScope() {
    try {
      if (lifetime.scope().isAlive()) {
        lifetime.close();
      }
      return true;
    } catch (IllegalStateException heldByIo) {
      return false;
    }
  }

  /** Tells whether a segment lies in a chunk from here. */
  public boolean owns(MemorySegment memory) {
    return memory.scope().equals(lifetime.scope());
  }

  @Override
  public synchronized @Nullable MemorySegment acquire(long size, long alignment) {
    checkArgument(size > 0 && LongMath.isPowerOfTwo(alignment), "bad size or alignment");
    if (size > capacity() || alignment > capacity() || !lifetime.scope().isAlive()) {
      return null;
    }
    long pages = Alignments.up(size, Posix.PAGE);
    long aligned = Math.max(alignment, pages >= HUGE_PAGE ? HUGE_PAGE : Posix.PAGE);
    long address = free.take(pages, aligned);
    address =
        address == 0 && mapRegion(pages + aligned - Posix.PAGE)
            ? free.take(pages, aligned)
            : address;
    return address == 0 ? null : scoped.asSlice(address, size);
  }

  @GuardedBy("this")
  private boolean mapRegion(long size) {
    return mapAligned(Math.max(size, Tables.AVAILABLE ? Math.min(mappedBytes, LARGEST_STEP) : 0))
        || mapAligned(size);
  }

  // Aligned so that no page of the tables describes two heaps, and each can go back with its own.
  @GuardedBy("this")
  private boolean mapAligned(long wanted) {
    long unit = Tables.AVAILABLE ? Tables.SPAN_OF_A_PAGE : Posix.PAGE;
    long size = Alignments.up(wanted, unit);
    long mapped = Posix.map(size + unit);
    if (mapped != 0) {
      regions.add(new Region(mapped, size + unit));
      free.give(Alignments.up(mapped, unit), Alignments.up(mapped, unit) + size);
      mappedBytes += size;
    }
    return mapped != 0;
  }

  @Override
  public void release(MemorySegment chunk) {
    checkArgument(owns(chunk), "%s is not from this source", chunk);
    setHuge(chunk, false);
    giveBack(chunk.address(), endOf(chunk));
  }

  private static long endOf(MemorySegment chunk) {
    return Alignments.up(chunk.address() + chunk.byteSize(), Posix.PAGE);
  }

  // Nothing can fail once the addresses are free, as a release that threw is tried again.
  private void giveBack(long start, long end) {
    Posix.drop(start, end);
    synchronized (this) {
      Tables.drop(
          Math.max(free.mergedStart(start), Alignments.down(start, Tables.SPAN_OF_A_PAGE)),
          Math.min(free.mergedEnd(end), Alignments.up(end, Tables.SPAN_OF_A_PAGE)));
      free.give(start, end);
    }
  }

  @Override
  public @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    MemorySegment resized = scoped.asSlice(chunk.address(), size);
    if (endOf(resized) < endOf(chunk)) {
      giveBack(endOf(resized), endOf(chunk));
      return resized;
    } else if (endOf(resized) == endOf(chunk) || tryToTake(endOf(chunk), endOf(resized))) {
      return resized;
    }
    MemorySegment moved = acquire(size, alignment);
    if (moved != null) {
      move(chunk, moved.address());
    }
    return moved;
  }

  /**
   * Once the first pages are dropped there is no way back, so this ends even on a full Java heap.
   */
  private void move(MemorySegment chunk, long to) {
    long from = chunk.address();
    long done = 0;
    try {
      while (done < chunk.byteSize()) {
        done += Bulk.moveSomePages(from + done, to + done, chunk.byteSize() - done);
      }
      release(chunk);
    } catch (OutOfMemoryError e) {
      Bulk.copy(scoped, from + done, scoped, to + done, chunk.byteSize() - done);
    }
  }

  private synchronized boolean tryToTake(long start, long end) {
    return free.takeAt(start, end);
  }

  @Override
  public boolean purge(MemorySegment range) {
    checkArgument(owns(range), "%s is not from this source", range);
    return Posix.drop(range.address(), range.address() + range.byteSize());
  }

  /**
   * Zeroes part of a chunk without making it resident. The system checks no scope, so the lock
   * keeps these addresses from being unmapped, and given to another heap, meanwhile.
   */
  public synchronized void clearLazily(long address, long size) {
    checkState(lifetime.scope().isAlive(), "the heap is closed");
    Bulk.clearLazily(scoped, address, size);
  }

  /** Asks for huge pages under a chunk, or rules them out. */
  public void setHuge(MemorySegment chunk, boolean huge) {
    Posix.setHuge(chunk.address(), Alignments.up(chunk.byteSize(), Posix.PAGE), huge);
  }

  @Override
  public long capacity() {
    return Alignments.MAX_SIZE;
  }

  /**
   * Gives up the addresses, once the scope has ended.
   *
   * <p>An accessor that raced with this has no scope to stop it. But it holds its heap, and so the
   * addresses stay mapped until the collector finds that nothing holds this space.
   */
  public synchronized void unmap() {
    if (untilUnreachable == null) {
      untilUnreachable = Arena.ofAuto();
      for (Region region : regions) {
        if (Tables.AVAILABLE) {
          Posix.unmapWith(untilUnreachable, region.address, region.size);
        } else {
          Posix.unmap(region.address, region.size);
        }
      }
    }
  }
}
