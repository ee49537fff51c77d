package dev.heapsmith.core;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A heap for blocks of any size, which a {@link Placement} positions. A strategy's provider returns
 * one of these.
 */
public class PlacedHeap extends ChunkedHeap {
  /** The note on an occupied range that is no caller's block: it is being purged. */
  private static final long HELD = 0;

  private final CheckedPlacement placement;

  /** By address: the alignment of each block that asked for more than 16, or {@link #HELD}. */
  private final LongMap notes = new LongMap();

  /** Returns the size of a live block. No lock is held. */
  @SuppressWarnings("this-escape") // Not called before there is a block.
  protected final OutOfLine sizeOfLive = new OutOfLine(this::usableSize);

  private volatile long minSize;

  private final NewestBlock newest = new NewestBlock();

  /** Creates a heap with no memory yet. */
  public PlacedHeap(HeapConfig config, Placement.Factory strategy) {
    this(config, strategy, false);
  }

  /** Creates a heap that may lock even with {@code thread-safe=false}. */
  protected PlacedHeap(HeapConfig config, Placement.Factory strategy, boolean alwaysSynchronised) {
    super(config, alwaysSynchronised);
    placement = new CheckedPlacement(config, strategy, chunks);
    minSize = Math.max(1, config.minAllocSize());
  }

  @Override
  protected final long naturalAlignment() {
    return Alignments.GRANULE;
  }

  @Override
  protected final long chunkUnit() {
    return Alignments.GRANULE;
  }

  @Override
  protected final long footprint(long size) {
    return Alignments.up(
        Math.min(Math.max(size, minSize), Alignments.MAX_SIZE + 1), Alignments.GRANULE);
  }

  @Override
  protected long place(long size, long alignment, boolean lastResort) {
    long bytes = footprint(size);
    if (!lastResort && goesDirect(bytes)) {
      return 0;
    }
    long address = occupyRange(bytes, alignment, lastResort);
    return address == 0 ? 0 : handOut(address, bytes, alignment);
  }

  private boolean goesDirect(long bytes) {
    return bytes > config().chunkSize() && config().largeBlocks() == HeapConfig.LargeBlocks.DIRECT;
  }

  @Override
  protected final long placeIn(Chunk empty, long size, long alignment) {
    long bytes = footprint(size);
    boolean startSuits = (empty.start() & (alignment - 1)) == 0;
    // A large block takes the start whatever the strategy, and so can grow into the rest.
    long address = bytes > config().chunkSize() && startSuits ? 0 : place(size, alignment, true);
    if (address != 0 || !startSuits) {
      return address;
    }
    placement.claim(empty, empty.start(), bytes);
    occupy(empty);
    return handOut(empty.start(), bytes, alignment);
  }

  private long handOut(long address, long size, long alignment) {
    if (alignment > Alignments.GRANULE) {
      notes.put(address, alignment);
    }
    usage.allocated(size);
    newest.set(address, size);
    return address;
  }

  /** Occupies a range that is not counted as a block, or returns 0. The lock is held. */
  protected final long occupyRange(long size, long alignment, boolean thoroughly) {
    return placement.take(size, Math.max(alignment, Alignments.GRANULE), thoroughly);
  }

  /** Undoes {@link #occupyRange}, without fail; {@code overdue} is as for {@link #noteFreed}. */
  protected final void vacateRange(Chunk chunk, long address, long size, boolean overdue) {
    placement.restore(chunk, address, size);
    noteFreed(chunk, overdue);
    vacate(chunk);
  }

  @Override
  public void free(long address) {
    if (address == 0) {
      return;
    }
    lock();
    try {
      Chunk chunk = chunkOf(address);
      long size = liveSize(chunk, address);
      placement.free(chunk, address, size);
      newest.forget();
      if (notes.size() != 0) {
        notes.remove(address);
      }
      usage.freed(size);
      noteFreed(chunk, false);
      vacate(chunk);
    } finally {
      unlock();
    }
  }

  @Override
  public MemorySegment segment(long address) {
    long known = newest.sizeIfAt(address);
    long size = known != 0 ? known : sizeOfLive.apply(address);
    MemorySegment memory = memoryAround(address);
    return memory.asSlice(address - memory.address(), size);
  }

  /** Returns the size of a live block. No lock is held. */
  protected long usableSize(long address) {
    lock();
    try {
      return liveSize(chunkOf(address), address);
    } finally {
      unlock();
    }
  }

  private long liveSize(Chunk chunk, long address) {
    if (!chunk.ledger.startsAt(address) || isInternal(address)) {
      throw notABlock(
          address,
          chunk.ledger.gapAt(address) > 0
              ? "the memory there is free; was it freed twice?"
              : "it is inside a block, or was freed");
    }
    return chunk.ledger.sizeAt(address);
  }

  /** Tells whether the occupied range that starts at an address is not a caller's block. */
  protected boolean isInternal(long address) {
    return notes.size() != 0 && notes.get(address) == HELD;
  }

  @Override
  protected long resize(long address, long size) throws Refusal {
    long oldSize;
    long alignment;
    lock();
    try {
      Chunk chunk = chunkOf(address);
      oldSize = liveSize(chunk, address);
      // What is left of a direct block should not hold on to all of its chunk.
      boolean leavesChunk = goesDirect(oldSize) && footprint(size) <= oldSize / 2;
      if (!leavesChunk && resizeInPlace(chunk, address, oldSize, footprint(size))) {
        return address;
      }
      alignment = Math.max(Alignments.GRANULE, notes.get(address));
    } finally {
      unlock();
    }
    try {
      return move(address, oldSize, size, alignment);
    } catch (Refusal refusal) {
      return resizeInPlaceOrThrow(address, size, refusal);
    }
  }

  // Caches have been drained since the first try, which may have freed the memory above.
  private long resizeInPlaceOrThrow(long address, long size, Refusal refusal) throws Refusal {
    lock();
    try {
      Chunk chunk = chunkOf(address);
      long oldSize = liveSize(chunk, address);
      if (resizeInPlace(chunk, address, oldSize, footprint(size)) || size <= oldSize) {
        return address;
      }
      throw refusal;
    } finally {
      unlock();
    }
  }

  private boolean resizeInPlace(Chunk chunk, long address, long oldSize, long size) {
    if (!placement.resize(chunk, address, oldSize, size)) {
      return false;
    } else if (size < oldSize) {
      noteFreed(chunk, false);
    }
    usage.resized(size - oldSize);
    newest.forget();
    return true;
  }

  @Override
  protected final void attach(Chunk chunk) {
    placement.attach(chunk);
  }

  @Override
  protected final void detach(Chunk chunk) {
    placement.detach(chunk);
  }

  @Override
  protected void apply(HeapConfig next) {
    locked(() -> placement.configure(next));
    minSize = Math.max(1, next.minAllocSize());
    super.apply(next);
  }

  @Override
  protected final void compact() {
    placement.compact();
  }

  @Override
  protected void forgetAll() {
    newest.forget();
    placement.forgetAll();
  }

  @Override
  protected FreeSpace freeSpace() {
    return placement.freeSpace();
  }

  @Override
  protected final void walk(Chunk chunk, BlockVisitor visitor) {
    for (long address = chunk.start(), size; address < chunk.end(); address += size) {
      long gap = chunk.ledger.gapAt(address);
      size = gap > 0 ? placement.freeBlockSize(chunk, address, gap) : chunk.ledger.sizeAt(address);
      if (gap == 0 && isInternal(address)) {
        walkInternal(address, size, visitor);
      } else {
        visitor.block(address, size, gap == 0);
      }
    }
  }

  /** Shows a range that {@link #isInternal}. */
  protected void walkInternal(long address, long size, BlockVisitor visitor) {
    visitor.block(address, size, false);
  }

  @Override
  protected void verifyRecords() {
    placement.verify();
    Usage found = new Usage();
    for (Chunk chunk : attachedChunks()) {
      walk(
          chunk,
          (address, size, used) -> {
            if (used && chunk.ledger.startsAt(address) && !isInternal(address)) {
              found.allocated(size);
            }
          });
    }
    require(found.hasSameLiveBlocks(usage), "its counters disagree with its blocks");
  }

  @Override
  protected final @Nullable Hole claimHole(Chunk chunk, long from) {
    // The lock was left since the last hole, so `from` may now lie inside a block or a gap.
    for (long address = from, size; address < chunk.end(); address += size) {
      long gap = chunk.ledger.gapAt(address);
      size = gap > 0 ? gap : chunk.ledger.sizeAt(address);
      Hole hole = gap > 0 ? claimGap(chunk, address, gap) : claimHoleInside(address);
      if (hole != null) {
        return hole;
      }
    }
    return null;
  }

  private @Nullable Hole claimGap(Chunk chunk, long address, long size) {
    if (chunk.isFreeBelow(address) || !Hole.isWorthPurging(address, size)) {
      return null;
    }
    placement.claim(chunk, address, size);
    notes.put(address, HELD);
    return new Hole(
        address,
        size,
        () -> {
          notes.remove(address);
          placement.restore(chunk, address, size);
        });
  }

  /** Claims a hole from an address to the end of the occupied range that holds it, if it can. */
  protected @Nullable Hole claimHoleInside(long from) {
    return null;
  }
}
