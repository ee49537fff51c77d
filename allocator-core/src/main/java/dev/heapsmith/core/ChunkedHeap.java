package dev.heapsmith.core;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A heap that holds chunks: how it grows, when it fails, and what it gives back. A subclass says
 * where blocks go in the chunks that are attached to it. Its hooks run under the heap's lock unless
 * they say otherwise.
 *
 * <pre>
 * source --acquire--&gt; attached --last block freed--&gt; spare --purge delay, trim--&gt; source
 *                         ^-------------needed again---+
 * </pre>
 */
public abstract class ChunkedHeap extends LockedHeap {

  /** The live blocks. */
  protected final Usage usage = new Usage();

  final ChunkSupply supply;
  final ChunkMap chunks = new ChunkMap();
  final EmptyChunks empties;
  final Housekeeper housekeeper;
  final Borrowers borrowers = new Borrowers();
  private final boolean alwaysSynchronised;
  private final Growth growth;

  /**
   * Creates a heap with no memory.
   *
   * @param alwaysSynchronised whether to lock even with {@code thread-safe=false}
   */
  @SuppressWarnings("this-escape") // The helpers rest until the first chunk.
  protected ChunkedHeap(HeapConfig config, boolean alwaysSynchronised) {
    super(config, alwaysSynchronised || config.threadSafe());
    this.alwaysSynchronised = alwaysSynchronised;
    supply = new ChunkSupply(config);
    empties = new EmptyChunks(this, supply, chunks);
    growth = new Growth(this, supply, chunks, empties);
    housekeeper = new Housekeeper(this);
  }

  /** Returns the bytes of a chunk that a request takes up; a multiple of {@link #chunkUnit}. */
  protected abstract long footprint(long size);

  /** Returns what chunk sizes are multiples of. */
  protected abstract long chunkUnit();

  /**
   * Makes a block in an attached chunk and counts it, or returns 0.
   *
   * @param lastResort whether the request fails otherwise, so that slow ways are worth trying
   */
  protected abstract long place(long size, long alignment, boolean lastResort);

  /** Like {@link #place}, knowing that an empty chunk which could hold the block is attached. */
  protected long placeIn(Chunk empty, long size, long alignment) {
    return place(size, alignment, true);
  }

  /** Starts to use an empty chunk. */
  protected abstract void attach(Chunk chunk);

  /** Stops using an empty chunk. */
  protected abstract void detach(Chunk chunk);

  /** Shows an attached chunk's blocks by rising address. */
  protected abstract void walk(Chunk chunk, BlockVisitor visitor);

  /** Checks the strategy's own records, throwing {@link HeapCorruptedException}. */
  protected abstract void verifyRecords();

  /** Takes the next hole from an address up out of use, or returns null. */
  protected abstract @Nullable Hole claimHole(Chunk chunk, long from);

  /** Describes the attached chunks. With {@code thread-safe=false} it may race with any call. */
  protected abstract FreeSpace freeSpace();

  /** Returns the counters of all live blocks. It may race as {@link #freeSpace} does. */
  protected Usage totalUsage() {
    return usage;
  }

  /** Returns the most that one request can ever get. */
  protected long blockLimit() {
    return Alignments.MAX_SIZE;
  }

  /** Gives up cached memory that is cheap to reach, before the heap grows. No lock is held. */
  protected void shedCaches() {}

  /** Gives up all cached memory, before a request fails and at {@link #trim}. No lock is held. */
  protected void drainCaches() {}

  /** Gives up cached memory that has gone unused, twice per purge delay. No lock is held. */
  protected void ageCaches() {}

  /** Merges what was left unmerged, at {@link #trim}. */
  protected void compact() {}

  /** Forgets all blocks and chunks, at {@link #close}. */
  protected abstract void forgetAll();

  /** Runs an action while no call that bypasses the lock can be under way. No lock is held. */
  protected void withCachesStopped(Runnable action) {
    action.run();
  }

  @Override
  protected long take(long size, long alignment) throws Refusal {
    return growth.obtain(size, alignment, 0);
  }

  /** Takes back all that is hoarded, here and in the heaps nested in this one. */
  final void reclaim() {
    borrowers.relieveAll();
    drainCaches();
    locked(empties::dismissStayingChunk);
  }

  /** Returns the attached chunk that holds an address, or null. */
  protected final @Nullable Chunk chunkAt(long address) {
    return chunks.find(address);
  }

  /**
   * Returns the memory round a live block. It takes the lock only if a lookup without it misses.
   */
  protected MemorySegment memoryAround(long address) {
    Chunk chunk = chunks.find(address);
    return (chunk != null ? chunk : lockedChunkOf(address)).memory();
  }

  private Chunk lockedChunkOf(long address) {
    lock();
    try {
      return chunkOf(address);
    } finally {
      unlock();
    }
  }

  /** Returns the attached chunk that holds an address which a caller claims to be a block. */
  protected final Chunk chunkOf(long address) {
    Chunk chunk = chunks.find(address);
    if (chunk == null) {
      throw notABlock(address, "it was freed, or it is not this heap's");
    }
    return chunk;
  }

  /** Notes that something now keeps a chunk from being empty. */
  protected final void occupy(Chunk chunk) {
    chunk.occupants++;
  }

  /** Undoes {@link #occupy}. After the last, the chunk may be {@linkplain #detach detached}. */
  protected final void vacate(Chunk chunk) {
    if (--chunk.occupants == 0) {
      empties.noteEmptied(chunk);
    }
  }

  /**
   * Starts the purge delay for memory that became free in a chunk.
   *
   * @param overdue whether the memory has already waited that long in a cache
   */
  protected final void noteFreed(Chunk chunk, boolean overdue) {
    chunk.hasFreshHoles = true;
    if (!overdue) {
      chunk.lastFreeTick = tick();
    }
  }

  /** Returns the time, in halves of the purge delay. */
  protected final long tick() {
    return housekeeper.tick();
  }

  /** Tells whether the purge delay has passed since a {@link #tick}. */
  protected final boolean isOverdue(long since) {
    return housekeeper.isOverdue(since);
  }

  @Override
  final void workAfterUnlock() {
    supply.releaseUnwanted();
  }

  /** Makes chunks of at least {@code bytes} in all stay resident for good. No lock is held. */
  protected final void keepResident(long bytes) throws Refusal {
    growth.keepResident(bytes);
  }

  /** Returns a snapshot of the attached chunks. */
  protected final List<Chunk> attachedChunks() {
    return List.copyOf(chunks.all());
  }

  /** Reallocates by copying. No lock is held. */
  protected final long move(long address, long oldSize, long size, long alignment) throws Refusal {
    // Without room to spare, a large block that grows in small steps would be copied at each.
    boolean growsLarge =
        size > Math.max(oldSize, config().chunkSize())
            && config().largeBlocks() == HeapConfig.LargeBlocks.RETAINED;
    long target =
        growsLarge ? growth.obtain(size, alignment, footprint(size) / 4) : take(size, alignment);
    try {
      MemorySegment from = memoryAround(address);
      MemorySegment to = memoryAround(target);
      MemorySegment.copy(
          from, address - from.address(), to, target - to.address(), Math.min(oldSize, size));
      free(address);
      return target;
    } catch (RuntimeException e) {
      free(target);
      throw e;
    }
  }

  @Override
  protected void apply(HeapConfig next) {
    checkNotWalking();
    supply.configure(next);
    housekeeper.configure(alwaysSynchronised || next.threadSafe());
    locked(empties::dismissStayingChunk);
  }

  @Override
  final void reconfigured() {
    if (stats().reservedBytes() > config().maxSize()) {
      reclaim();
    }
    supply.releaseUnwanted();
  }

  @Override
  public final void freeze() {
    checkOpen();
    supply.setFrozen(true);
  }

  @Override
  public final void unfreeze() {
    checkOpen();
    supply.setFrozen(false);
    supply.releaseUnwanted();
  }

  @Override
  public final boolean isFrozen() {
    return supply.isFrozen();
  }

  @Override
  public final long trim() {
    checkOpen();
    checkNotWalking();
    long before = supply.releasedBytes();
    reclaim();
    locked(this::compact);
    supply.releaseSpares();
    housekeeper.purgeHoles(chunk -> true);
    return supply.releasedBytes() - before;
  }

  @Override
  public final HeapStats stats() {
    return observe(
        () -> {
          HeapStats.Builder stats =
              totalUsage().describe(HeapStats.builder()).failures(failureCount());
          supply.describe(stats, freeSpaceOrNone(), blockLimit());
          return stats.build();
        });
  }

  private FreeSpace freeSpaceOrNone() {
    try {
      return isClosed() ? FreeSpace.NONE : freeSpace();
    } catch (RuntimeException racedWithACall) {
      if (isSynchronised()) {
        throw racedWithACall;
      }
      return FreeSpace.NONE;
    }
  }

  final long ownFreeCount() {
    return observe(() -> totalUsage().frees());
  }

  @Override
  final long freeCount() {
    ChunkedHeap parent = NestedSource.parentOf(supply.source());
    return parent != null ? ownFreeCount() + parent.freeCount() : familyFreeCount();
  }

  final long familyFreeCount() {
    return ownFreeCount() + borrowers.freeCount();
  }

  @Override
  public final void walk(BlockVisitor visitor) {
    requireNonNull(visitor, "visitor");
    stopped(
        () ->
            visiting(
                () -> {
                  List<Chunk> all = new ArrayList<>(chunks.all());
                  all.addAll(supply.spares());
                  all.sort(Comparator.comparingLong(Chunk::start));
                  for (Chunk chunk : all) {
                    visitor.chunk(chunk.start(), chunk.size());
                    if (chunks.all().contains(chunk)) {
                      walk(chunk, visitor);
                    } else {
                      visitor.block(chunk.start(), chunk.size(), false);
                    }
                  }
                }));
  }

  @Override
  public final void verify() {
    stopped(this::verifyRecords);
  }

  /** Throws {@link HeapCorruptedException} unless a condition holds. */
  protected final void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new HeapCorruptedException(this + " is corrupted: " + otherwise);
    }
  }

  private void stopped(Runnable action) {
    checkNotWalking();
    withCachesStopped(() -> locked(action));
  }

  final Lease lease(long address) {
    Chunk chunk = address == 0 ? null : lockedChunkOf(address);
    MemorySource source = chunk == null ? supply.source() : chunk.source;
    supply.lease(chunk, 1);
    try {
      Lease outer =
          source instanceof NestedSource nested ? nested.lease(address) : new Lease(null, () -> {});
      return new Lease(
          chunk,
          () -> {
            supply.lease(chunk, -1);
            supply.releaseUnwanted();
            outer.end().run();
          });
    } catch (RuntimeException e) {
      supply.lease(chunk, -1);
      throw e;
    }
  }

  /** Returns the most that the limit and the source allow the heap to hold. No lock is held. */
  protected final long capacity() {
    return Math.min(config().maxSize(), supply.sourceCapacity());
  }

  /** Passes a nested heap's purge on to the source of the memory. */
  final boolean purgeLent(MemorySegment range) {
    Chunk chunk = chunks.find(range.address());
    return chunk != null && !isFrozen() && chunk.source.purge(range);
  }

  @Override
  public final void close() {
    checkNotWalking();
    withCachesStopped(
        () -> {
          lockEvenIfClosed();
          try {
            if (!isClosed()) {
              supply.close();
              markClosed();
              forgetAll();
              for (Chunk chunk : attachedChunks()) {
                chunks.remove(chunk);
                supply.putSpare(chunk);
              }
            }
          } finally {
            unlock();
          }
        });
    housekeeper.stop();
    supply.releaseAll();
    runCloseActions();
  }
}
