package dev.heapsmith.core.block;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Placement;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Growth;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Tenant;
import dev.heapsmith.core.monitor.Profiler;

/** Blocks of any size, each a range of a ledger. */
public final class Ranges implements Blocks, Tenant, Growth.Placer {
  public final Space space;
  public final Profiler profiler;

  @GuardedBy("space.chunks")
  private final Usage usage = new Usage();

  private final Chunks chunks;
  // Copies of the configuration. A call that races with a change may see either.
  private long minSize = 1;
  private boolean isDirect;
  private long keptBytes;

  private Ranges(Space space) {
    this.space = space;
    chunks = space.chunks;
    profiler = new Profiler();
  }

  /** Creates the ranges of a heap with no memory, whose chunks are multiples of {@code unit}. */
  public static Ranges create(
      HeapConfig config, Placement.Factory strategy, long unit, int parkedPerSize) {
    Ranges ranges = new Ranges(new Space(new Chunks(config), strategy, unit, parkedPerSize));
    ranges.chunks.addTenant(ranges.space);
    ranges.chunks.addTenant(ranges);
    return ranges;
  }

  /** Returns the bytes of a chunk that a request takes up. */
  public long footprint(long size) {
    return granules(Math.max(size, minSize));
  }

  // A request reads min-alloc-size once: a larger one might not fit the chunk that it has fetched.
  private static long granules(long size) {
    return Alignments.up(Math.min(size, Alignments.MAX_SIZE + 1), Alignments.GRANULE);
  }

  @Override
  public long take(long size, long alignment) {
    long aligned = Math.max(alignment, Alignments.GRANULE);
    long bytes = footprint(size);
    long address;
    synchronized (space.chunks) {
      space.chunks.enter();
      space.chunks.begin();
      address = aligned == Alignments.GRANULE ? space.unpark(bytes) : 0;
      if (address != 0) {
        count(address, bytes);
      } else {
        address = placeBytes(bytes, aligned, Growth.Effort.USUAL);
      }
      space.chunks.end();
    }
    address = address != 0 ? address : space.growth.obtain(this, bytes, aligned, bytes);
    profiler.offer(address, bytes);
    return address;
  }

  @Override
  @GuardedBy("space.chunks")
  public long place(long size, long alignment, Growth.Effort effort) {
    return placeBytes(granules(size), alignment, effort);
  }

  @GuardedBy("space.chunks")
  private long placeBytes(long bytes, long alignment, Growth.Effort effort) {
    boolean goesDirect =
        isDirect
            && effort != Growth.Effort.DESPERATE
            && bytes > space.growth.largestOrdinaryBlock();
    return goesDirect ? 0 : handOut(space.find(bytes, alignment, bytes, effort), bytes, alignment);
  }

  @Override
  @GuardedBy("space.chunks")
  public long placeIn(HeldChunk empty, long size, long alignment) {
    long bytes = granules(size);
    if (empty.large && bytes > space.growth.largestOrdinaryBlock()) {
      space.dedicate(empty);
      return handOut(empty, Alignments.up(empty.start(), alignment), bytes, alignment);
    }
    return handOut(space.findIn(empty, bytes, alignment), bytes, alignment);
  }

  @GuardedBy("space.chunks")
  private long handOut(long address, long bytes, long alignment) {
    return address == 0 ? 0 : handOut(space.placement.chunkAt(address), address, bytes, alignment);
  }

  @GuardedBy("space.chunks")
  private long handOut(HeldChunk chunk, long address, long bytes, long alignment) {
    chunk.alignments |= alignment;
    space.occupy(chunk, address, bytes);
    count(address, bytes);
    return address;
  }

  @GuardedBy("space.chunks")
  private void count(long address, long bytes) {
    usage.allocated(bytes);
  }

  @Override
  public void free(long address) {
    profiler.forget(address);
    synchronized (space.chunks) {
      space.chunks.enter();
      HeldChunk chunk = chunkOfLive(address);
      long bytes = chunk.ledger.sizeAt(address);
      space.chunks.begin();
      space.free(chunk, address, bytes);
      usage.freed(bytes);
      space.chunks.end();
    }
    chunks.purger.releaseUnwanted();
  }

  @Override
  public long sizeOf(long address) {
    long size = sizeIfUndisturbed(address);
    if (size != 0) {
      return size;
    }
    synchronized (space.chunks) {
      space.chunks.mend();
      return chunkOfLive(address).ledger.sizeAt(address);
    }
  }

  /**
   * Returns a live block's size with no lock, or 0 if it is none or its chunk changed meanwhile.
   */
  public long sizeIfUndisturbed(long address) {
    HeldChunk chunk = chunks.find(address);
    if (chunk == null || chunks.isClosed()) {
      return 0;
    }
    int stamp = chunk.ledger.stamp();
    long size = chunk.isBlockAt(address) ? chunk.ledger.sizeAt(address) : 0;
    return chunk.ledger.isUnchangedSince(stamp) ? size : 0;
  }

  private HeldChunk chunkOfLive(long address) {
    HeldChunk chunk = chunks.findSurely(address);
    if (chunk == null || chunks.isClosed()) {
      throw notABlock(address, "it was freed, or it is not this heap's");
    } else if (!chunk.isBlockAt(address)) {
      throw notABlock(
          address,
          chunk.ledger.gapAt(address) > 0 || chunk.ledger.isParked(address)
              ? "the memory there is free; was it freed twice?"
              : "it is inside a block, or was freed");
    }
    return chunk;
  }

  /** Returns the error for an address at which no live block starts, unless the heap is closed. */
  public InvalidBlockException notABlock(long address, String because) {
    chunks.checkOpen();
    return new InvalidBlockException(
        "%s has no live block at 0x%x: %s".formatted(chunks, address, because));
  }

  @Override
  public long alignmentOf(long address) {
    return alignmentAmong(chunkOfLive(address).alignments, address);
  }

  /**
   * Returns the largest of some alignments, one to a bit, that an address has. A block asked for no
   * more, so no block needs a record of its own.
   */
  public static long alignmentAmong(long alignments, long address) {
    return Math.max(1, Long.highestOneBit(alignments & (address ^ (address - 1))));
  }

  @Override
  public long resize(long address, long size, boolean reluctantly) {
    long bytes = footprint(size);
    long now = bytes <= sizeOf(address) ? address : 0;
    try {
      now = resizeBytes(address, bytes, reluctantly);
      if (now != 0) {
        profiler.forget(address);
        profiler.offer(now, bytes);
      }
    } catch (VirtualMachineError e) {
      // A block that may have shrunk or moved must not seem to be as it was.
      if (now == 0) {
        throw e;
      }
    }
    return now;
  }

  private long resizeBytes(long address, long bytes, boolean reluctantly) {
    HeldChunk chunk;
    synchronized (space.chunks) {
      space.chunks.enter();
      chunk = chunkOfLive(address);
      long oldBytes = chunk.ledger.sizeAt(address);
      boolean hasChunk = chunk.large && address == chunk.start() && chunk.occupied() == oldBytes;
      boolean wouldPinChunk =
          hasChunk && !reluctantly && bytes < oldBytes && bytes <= chunk.size() / 2;
      space.chunks.begin();
      boolean resized = !wouldPinChunk && space.resize(chunk, address, oldBytes, bytes);
      if (resized) {
        usage.resized(bytes - oldBytes);
      } else if (hasChunk) {
        space.dedicate(chunk);
      }
      space.chunks.end();
      if (!resized && (!hasChunk || bytes <= space.growth.largestOrdinaryBlock())) {
        return 0;
      }
      chunk = resized ? null : chunk;
    }
    return chunk == null ? address : resizeChunk(chunk, bytes, alignmentOf(address));
  }

  private long resizeChunk(HeldChunk chunk, long bytes, long alignment) {
    return space.growth.resize(
        chunk,
        bytes,
        alignment,
        (resized, oldBytes) -> {
          synchronized (space.chunks) {
            usage.add(resized.start() == chunk.start() ? 0 : 1, 0, 0);
            usage.resized(bytes - oldBytes);
          }
        });
  }

  @Override
  public void planCompaction() {
    space.settle();
    synchronized (space.chunks) {
      space.chunks.enter();
      space.chunks.begin();
      space.planCompaction(space.chunksByWorth());
      space.chunks.end();
    }
  }

  @Override
  public long takeBetter(long address) {
    synchronized (space.chunks) {
      space.chunks.enter();
      HeldChunk chunk = chunkOfLive(address);
      long bytes = chunk.ledger.sizeAt(address);
      if (chunk.placed || bytes > space.growth.largestOrdinaryBlock()) {
        return 0;
      }
      long alignment = alignmentOf(address);
      space.chunks.begin();
      long target =
          handOut(
              space.findAsPlaced(bytes, alignment, bytes, Growth.Effort.USUAL), bytes, alignment);
      space.chunks.end();
      return target;
    }
  }

  @Override
  public long[] roomFor(long size, long alignment) {
    space.settle();
    synchronized (space.chunks) {
      space.chunks.enter();
      long room =
          chunks.isFrozen() ? Long.MIN_VALUE : space.growth.capacity() - chunks.reservedBytes();
      return new Clearing(footprint(size), alignment).cheapestOf(space.chunks.all(), room);
    }
  }

  @Override
  public Usage usage() {
    Usage copy = new Usage();
    synchronized (space.chunks) {
      copy.add(usage.allocations(), usage.blocks(), usage.bytes());
      copy.sample(usage.peakBytes());
    }
    return copy;
  }

  @Override
  @GuardedBy("space.chunks")
  public long frees() {
    return usage.frees();
  }

  @Override
  public void describeFreeSpace(HeapStats.Builder stats) {
    synchronized (space.chunks) {
      space.describe(stats);
    }
  }

  @Override
  public void exclusively(Runnable action) {
    chunks.checkNotWalking();
    synchronized (chunks) {
      space.settle();
      action.run();
    }
  }

  @Override
  public void verify() {
    synchronized (space.chunks) {
      space.chunks.enter();
      space.placement.verify();
      Usage found = census();
      require(
          found.blocks() == usage.blocks() && found.bytes() == usage.bytes(),
          "its counters disagree with its blocks");
    }
  }

  /** Throws {@link HeapCorruptedException} unless a condition holds. */
  public void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new HeapCorruptedException(chunks + " is corrupted: " + otherwise);
    }
  }

  @GuardedBy("space.chunks")
  private Usage census() {
    Usage found = new Usage();
    for (HeldChunk chunk : space.chunks.all()) {
      chunk.ledger.forEach(
          (address, bytes, occupied) -> {
            if (occupied && chunk.isBlockAt(address)) {
              found.allocated(bytes);
            }
          });
    }
    return found;
  }

  @Override
  @GuardedBy("space.chunks")
  public void repair() {
    Usage found = census();
    usage.add(0, found.blocks() - usage.blocks(), found.bytes() - usage.bytes());
  }

  @Override
  public void configure(HeapConfig config) {
    configure(
        config,
        config.minSize(),
        Alignments.GRANULE,
        "take its min-size of " + config.minSize() + " bytes");
  }

  /**
   * Follows a configuration, and keeps some bytes for good; {@code what} names that, for errors.
   */
  public void configure(HeapConfig config, long kept, long alignment, String what) {
    space.settle();
    synchronized (space.chunks) {
      space.chunks.enter();
      space.chunks.begin();
      space.placement.configure(config);
      space.chunks.end();
    }
    minSize = Math.max(1, config.minAllocSize());
    isDirect = config.largeBlocks() == HeapConfig.LargeBlocks.DIRECT;
    profiler.configure(config);
    if (kept > 0 || keptBytes > 0) {
      keptBytes = kept;
      space.keep(kept, alignment, what);
    }
  }

  @Override
  public long naturalAlignment() {
    return Alignments.GRANULE;
  }

  @Override
  public long blockLimit() {
    return Alignments.MAX_SIZE;
  }
}
