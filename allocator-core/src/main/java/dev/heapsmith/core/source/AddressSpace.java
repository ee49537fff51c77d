package dev.heapsmith.core.source;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.math.LongMath;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The system's memory for one heap. A released chunk loses its pages, but its addresses stay mapped
 * and stay this heap's until it closes. So one scope serves all chunks, a release stops no thread,
 * and an access that races with it cannot fault.
 *
 * <p>Chunks of each {@link Use} have regions of their own, which are advised once. Advice for each
 * chunk would split the mappings, and a JVM that has too many cannot start a thread.
 */
@SuppressWarnings("restricted")
public final class AddressSpace implements MemorySource {
  public static final long HUGE_PAGE = 2 << 20;
  private static final long LARGEST_STEP = 1L << 30;

  /** Chunks start at multiples of this, so that no two share a cell of the map that finds them. */
  private static final long CHUNK_UNIT = Math.max(64 * 1024, Posix.PAGE);

  /** What a chunk is for: whether it should lie under the {@link Tables}, and on huge pages. */
  public record Use(boolean forSlots, boolean huge) {
    private int index() {
      return (forSlots ? 2 : 0) + (huge ? 1 : 0);
    }
  }

  private final Arena lifetime = Arena.ofShared();
  private final MemorySegment scoped = Posix.EVERYTHING.reinterpret(lifetime, null);

  @GuardedBy("this")
  private final Set<AddressSpace> parents = new HashSet<>();

  private volatile boolean hasLent;

  /** Sources that wrap this one pass on no more than a size and an alignment. */
  private final ScopedValue<Use> wanted = ScopedValue.newInstance();

  @GuardedBy("this")
  private final List<Regions.Region> regions = new ArrayList<>();

  @GuardedBy("this")
  private final FreeRanges[] freeByUse = {
    new FreeRanges(), new FreeRanges(), new FreeRanges(), new FreeRanges()
  };

  @GuardedBy("this")
  private final long[] mappedByUse = new long[freeByUse.length];

  /** Returns every address, in the scope of this space's chunks. */
  public MemorySegment scoped() {
    return scoped;
  }

  /** Tells whether a segment has that scope. */
  public boolean owns(MemorySegment memory) {
    return memory.scope().equals(lifetime.scope());
  }

  /**
   * Keeps a parent's addresses mapped for as long as a segment in this space's scope may lie there.
   * The parent may close, having had all its chunks back, while such a segment is still alive.
   */
  @SuppressWarnings("ReachabilityFenceUsage")
  public synchronized void keepMapped(AddressSpace parent) {
    parent.hasLent = true;
    if (lifetime.scope().isAlive() && parents.add(parent)) {
      // A segment holds its scope, and the scope holds its cleanup actions.
      MemorySegment _ =
          Posix.EVERYTHING.reinterpret(lifetime, _ -> Reference.reachabilityFence(parent));
    }
  }

  /** Returns bindings under which {@link #acquire} serves a given use. */
  public ScopedValue.Carrier wanting(Use use) {
    return ScopedValue.where(wanted, use);
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    checkArgument(size > 0 && LongMath.isPowerOfTwo(alignment), "bad size or alignment");
    return acquire(size, alignment, wanted.orElse(new Use(false, false)));
  }

  private synchronized @Nullable MemorySegment acquire(long size, long alignment, Use use) {
    if (Math.max(size, alignment) > Alignments.MAX_SIZE || !lifetime.scope().isAlive()) {
      return null;
    }
    long bytes = spanOf(size, use);
    long aligned = Math.max(alignment, spanOf(1, use));
    FreeRanges free = freeByUse[use.index()];
    long address = free.take(bytes, aligned);
    long step = Math.max(bytes, Math.min(mappedByUse[use.index()] / 2, LARGEST_STEP));
    if (address == 0 && (map(step, aligned, use) || map(bytes, aligned, use))) {
      address = free.take(bytes, aligned);
    }
    return address == 0 ? null : scoped.asSlice(address, size);
  }

  private static long spanOf(long size, Use use) {
    return Alignments.up(size, use.huge ? HUGE_PAGE : CHUNK_UNIT);
  }

  @GuardedBy("this")
  private boolean map(long size, long alignment, Use use) {
    Regions.Region region = Regions.map(spanOf(size, use), alignment, use);
    if (region != null) {
      regions.add(region);
      if (use.huge) {
        Posix.setHuge(region.mappedAt(), region.mappedSize(), true);
      }
      freeByUse[use.index()].give(region.start(), region.end());
      mappedByUse[use.index()] += region.end() - region.start();
    }
    return region != null;
  }

  private synchronized Use useOf(MemorySegment chunk) {
    for (Regions.Region region : regions) {
      if (owns(chunk) && region.start() <= chunk.address() && chunk.address() < region.end()) {
        return region.use();
      }
    }
    throw new IllegalArgumentException(chunk + " is not from this source");
  }

  @Override
  public void release(MemorySegment chunk) {
    Use use = useOf(chunk);
    giveBack(chunk.address(), chunk.address() + spanOf(chunk.byteSize(), use), use);
  }

  // Nothing can fail once the addresses are free, as a release that threw is tried again.
  private void giveBack(long start, long end, Use use) {
    Posix.drop(start, end);
    if (use.huge) {
      Posix.setHuge(start, end - start, true);
    }
    synchronized (this) {
      FreeRanges free = freeByUse[use.index()];
      Tables.drop(
          Math.max(free.mergedStart(start), Alignments.down(start, Tables.SPAN_OF_A_PAGE)),
          Math.min(free.mergedEnd(end), Alignments.up(end, Tables.SPAN_OF_A_PAGE)));
      free.give(start, end);
    }
  }

  @Override
  public @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    Use use = useOf(chunk);
    MemorySegment resized = scoped.asSlice(chunk.address(), size);
    long oldEnd = chunk.address() + spanOf(chunk.byteSize(), use);
    long end = chunk.address() + spanOf(size, use);
    if (end < oldEnd) {
      giveBack(end, oldEnd, use);
    } else if (end > oldEnd && !tryToTake(oldEnd, end, use)) {
      resized = acquire(size, alignment, new Use(false, false));
      if (resized != null) {
        move(chunk, resized.address());
      }
    }
    return resized;
  }

  private synchronized boolean tryToTake(long start, long end, Use use) {
    return freeByUse[use.index()].takeAt(start, end);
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

  /** Gives a chunk small pages until it is released, or the kernel would fill its holes again. */
  public static void splitHugePages(MemorySegment chunk) {
    long size = Alignments.up(chunk.byteSize(), HUGE_PAGE);
    Posix.setHuge(chunk.address(), size, false);
    for (long offset = 0; offset < size; offset += HUGE_PAGE) {
      Posix.splitHugePage(chunk.address() + offset);
    }
  }

  /** Asks the system how much of this space is resident, with its part of the tables. */
  public long residentBytes() {
    return regions().stream()
        .mapToLong(
            region ->
                Posix.residentBytes(region.start(), region.end())
                    + Tables.residentBytes(region.start(), region.end()))
        .sum();
  }

  private synchronized List<Regions.Region> regions() {
    return List.copyOf(regions);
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

  /** Gives up the addresses, once the scope has ended and every chunk is released. */
  public synchronized void unmap() {
    List<Regions.Region> all = List.copyOf(regions);
    regions.clear();
    if (!all.isEmpty()) {
      Regions.unmapAll(all, this, hasLent);
    }
  }
}
