package dev.heapsmith.core.block;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.Resizing;
import dev.heapsmith.core.chunk.Search;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.core.sync.Headroom;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import java.util.NavigableSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Blocks of any size, each a range of a bitmap. This class holds no lock: it puts together the
 * steps of {@link Space}, which does, with the calls to the source between them.
 */
public final class Ranges implements Blocks, Reclaimable {

  /** Up to this size, copying a block again costs less than finding it room to grow. */
  private static final long CHEAP_TO_COPY = 32 * 1024;

  private final Memory memory;
  private final Space space;
  private final Profiler profiler;
  private final Draining draining;
  private final Fences fences;

  /** A copy of {@code min-alloc-size}. A call that races with a change may see either. */
  private long minSize = 1;

  public Ranges(Memory memory, Space space, Profiler profiler) {
    this.memory = memory;
    this.space = space;
    this.profiler = profiler;
    draining = new Draining(memory, space);
    fences = space.fences;
    memory.addLayer(this);
  }

  public Draining draining() {
    return draining;
  }

  /** Returns the bytes of a chunk that a request takes up. */
  public long footprint(long size) {
    return Alignments.up(
        Math.min(Math.max(size, minSize), Alignments.MAX_SIZE + 1), Alignments.GRANULE);
  }

  @Override
  public long take(long size, long alignment) {
    long bytes = footprint(size);
    long aligned = Math.max(alignment, Alignments.GRANULE);
    long address = space.take(bytes, aligned, Effort.USUAL);
    address = address != 0 ? address : search(bytes, aligned);
    profiler.offer(address, bytes);
    releaseExcessIfDue();
    return address;
  }

  /** Returns a block in the chunks that the heap holds, however slow the search, or else 0. */
  public long takeFromAnyHole(long size, long alignment) {
    long address =
        space.take(footprint(size), Math.max(alignment, Alignments.GRANULE), Effort.LAST_RESORT);
    if (address != 0) {
      profiler.offer(address, footprint(size));
    }
    return address;
  }

  private long search(long bytes, long alignment) {
    try (Search search = memory.search(bytes, alignment)) {
      long address = 0;
      while (address == 0) {
        search.widen();
        address = space.take(bytes, alignment, Effort.of(search));
      }
      return address;
    }
  }

  // Takes the slack too and then frees it, so that a gap lies right above the block.
  @Override
  public long takeToGrow(long oldSize, long size, long alignment) {
    long room = size > CHEAP_TO_COPY ? memory.withSlackUnderLimit(size) : size;
    if (room == size) {
      return take(size, alignment);
    }
    try {
      // With isLastResort set, it shrinks in place even in a chunk of its own.
      return resize(take(room, alignment), size, true);
    } catch (Refusal noRoomToSpare) {
      return take(size, alignment);
    }
  }

  @Override
  public void free(long address) {
    profiler.forget(address);
    space.free(address);
    memory.releaseUnwanted();
  }

  @Override
  public long sizeOf(long address) {
    return space.sizeOf(address);
  }

  @Override
  public long alignmentOf(long address) {
    return space.alignmentOf(address);
  }

  @Override
  public long resize(long address, long size, boolean isLastResort) {
    releaseExcessIfDue();
    long bytes = footprint(size);
    long oldBytes = sizeOf(address);
    // Where the block is once it may have changed, or else 0. For a shrink it is set ahead, as an
    // Error may come after the block has lost its tail.
    long resized = bytes <= oldBytes ? address : 0;
    try {
      boolean inPlace = space.resize(address, bytes, isLastResort);
      // A block that is too big for an ordinary chunk may have the source resize its chunk.
      Resizing resizing =
          inPlace || bytes <= memory.largestOrdinaryBlock()
              ? null
              : beginResize(address, bytes, isLastResort);
      resized = inPlace ? address : resizing == null ? 0 : resized;
      if (resizing != null) {
        try {
          resized = resizing.call();
        } finally {
          space.settleResizings();
        }
      }
      if (resized != 0) {
        profiler.forget(address);
        profiler.offer(resized, bytes);
      }
    } catch (VirtualMachineError e) {
      // A block that may have shrunk or moved must not seem to be as it was.
      if (resized == 0) {
        throw e;
      }
    }
    return resized;
  }

  private @Nullable Resizing beginResize(long address, long bytes, boolean isLastResort) {
    Headroom.ensure();
    return space.beginResize(address, bytes, isLastResort);
  }

  @Override
  public void planCompaction(long address, long round, boolean stays) {
    draining.plan(address, round, stays);
  }

  @Override
  public long takeBetter(long address) {
    return draining.takeBetter(address);
  }

  @Override
  public List<Span> roomFor(long size, long alignment) {
    List<Span> spans =
        fences.choose(
            footprint(size), alignment, Clearing.Means.EVICTING, Collections.emptyNavigableSet());
    return spans == null ? List.of() : spans;
  }

  @Override
  public long[] blocksIn(List<Span> spans) {
    return fences.rangesIn(spans);
  }

  @Override
  public @Nullable List<Span> roomToClear(long size, long alignment, NavigableSet<Long> stuck) {
    return fences.choose(footprint(size), alignment, Clearing.Means.MOVING, stuck);
  }

  @Override
  public Fence fence(List<Span> spans) {
    return fences.putUp(spans);
  }

  @Override
  public void lift(Fence fence) {
    fences.lift(fence);
    memory.releaseUnwanted();
  }

  @Override
  public long takeElsewhere(long address) {
    return space.take(sizeOf(address), alignmentOf(address), Effort.COMPACTING);
  }

  @Override
  public void adopt(MemorySegment chunk, List<Span> blocks, long alignments) {
    space.adopt(chunk, blocks, alignments);
  }

  @Override
  public Usage usage() {
    return space.usage();
  }

  @Override
  public void describeFreeSpace(HeapStats.Builder stats) {
    space.describe(stats);
  }

  @Override
  public void walk(BlockVisitor visitor) {
    space.walk(visitor);
  }

  @Override
  public void verify() {
    space.verify();
  }

  @Override
  public void close() {
    space.close();
  }

  @Override
  public void reclaim(Need need) {
    if (need == Need.GROWTH) {
      releaseExcess();
    } else if (need != Need.REUSE) {
      space.mergeFreeBlocks(need == Need.TRIM);
    }
    if (need == Need.TIME || need == Need.TRIM) {
      purgeHoles(chunk -> need == Need.TRIM || memory.isOverdue(chunk.unusedSince()));
    }
  }

  /** Applies the idle rule if pages that were not resident have been handed out. */
  public void releaseExcessIfDue() {
    if (space.hasTouchedMuch()) {
      memory.checkCallable();
      memory.reclaim(Need.GROWTH);
    }
  }

  /** Keeps to the {@link IdleRule}: with whole chunks first, as that costs least. */
  private void releaseExcess() {
    long excess = space.excess();
    if (excess > 0 && memory.releaseIdle(excess) < excess) {
      purgeHoles(_ -> space.excess() > 0);
    }
  }

  private void purgeHoles(Predicate<HeldChunk> which) {
    for (HeldChunk chunk : memory.chunks()) {
      // Read with no lock, these are hints: the claim of each hole decides.
      if (chunk.dirtyBytes() > 0
          && chunk.isInUse()
          && memory.mayPurge(chunk)
          && which.test(chunk)) {
        for (long from = chunk.start(); from < chunk.end(); ) {
          from = purgeNextHole(chunk, from);
        }
      }
    }
    memory.releaseUnwanted();
  }

  /** Returns where to look for the next hole. */
  private long purgeNextHole(HeldChunk chunk, long from) {
    memory.beginPurge();
    try {
      Hole hole = space.claimHole(chunk, from);
      if (hole == null) {
        return chunk.end();
      }
      try {
        if (memory.purge(chunk, hole.start(), hole.size()) && chunk.ownMemory) {
          Tables.drop(hole.start(), hole.end());
        }
      } finally {
        space.reopenHole(hole);
      }
      return hole.end();
    } finally {
      memory.endPurge();
    }
  }

  @Override
  public void configure(HeapConfig config) {
    configure(
        config,
        config.minSize(),
        Alignments.GRANULE,
        "take its min-size of " + config.minSize() + " bytes");
  }

  /** Follows a configuration, with a floor of some bytes; {@code what} names that, for errors. */
  public void configure(HeapConfig config, long floor, long alignment, String what) {
    space.check(config);
    try {
      memory.configure(config, floor, alignment);
    } catch (Refusal refusal) {
      throw new HeapConfigException(
          memory + " cannot " + what + ": " + refusal.getMessage(), refusal.getCause());
    }
    space.configure(config);
    minSize = Math.max(1, config.minAllocSize());
    profiler.configure(config);
  }
}
