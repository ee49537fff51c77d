package dev.heapsmith.core.front;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.NestedSource;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.Tenant;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import java.lang.foreign.MemorySegment;

/** Blocks in chunks from a source: the store of every strategy. */
public final class ChunkStore implements Store {
  /** Below this, writing zeros costs less than asking the system to drop pages. */
  private static final long LAZY_CLEARING = 32 * 1024;

  /** From here up pages are dropped even if they may be resident, as C's {@code calloc} does. */
  private static final long ALWAYS_LAZY_CLEARING = 32L << 20;

  private static final long ROOM_TO_GROW_FROM = 32 * 1024;

  private final Blocks blocks;
  private final Ranges ranges;
  private final Chunks chunks;

  // When relocate last chose what to empty. Races only make it choose once more, or once less.
  private long freesAtPlan;
  private long callsUntilPlan;

  /** Creates a store of {@code blocks}, which are the ranges themselves or are cut from them. */
  public ChunkStore(Ranges ranges, Blocks blocks) {
    this.blocks = blocks;
    this.ranges = ranges;
    chunks = ranges.space.chunks;
  }

  /** Takes what the configuration asks for up front, or else gives all back and throws. */
  public ChunkStore open() {
    boolean opened = false;
    try {
      blocks.configure(chunks.config());
      opened = true;
      return this;
    } finally {
      if (!opened) {
        close();
      }
    }
  }

  @Override
  public long take(long size, long alignment) {
    return blocks.take(size, alignment);
  }

  @Override
  public long resize(long address, long size) {
    long resized = blocks.resize(address, size, false);
    if (resized != 0) {
      return resized;
    }
    long oldSize = blocks.sizeOf(address);
    try {
      return move(
          address, takeToGrow(oldSize, size, blocks.alignmentOf(address)), Math.min(oldSize, size));
    } catch (Refusal refusal) {
      // Caches have been drained since the first try, which may have freed the memory above.
      resized = blocks.resize(address, size, true);
      if (resized == 0) {
        throw refusal;
      }
      return resized;
    }
  }

  // Without room to spare, a block that grows in small steps would be copied at each.
  private long takeToGrow(long oldSize, long size, long alignment) {
    if (size > oldSize
        && size > ROOM_TO_GROW_FROM
        && chunks.config().largeBlocks() == HeapConfig.LargeBlocks.RETAINED
        && size <= (ranges.space.growth.capacity() - chunks.reservedBytes()) / 2) {
      try {
        // As a range, which can go on growing where it is.
        Blocks from = servesAnySize() ? ranges : blocks;
        return blocks.resize(from.take(size + size / 4, alignment), size, true);
      } catch (Refusal noRoomToSpare) {
        return blocks.take(size, alignment);
      }
    }
    return blocks.take(size, alignment);
  }

  private long move(long address, long target, long size) {
    boolean copied = false;
    try {
      MemorySegment from = memoryAround(address);
      MemorySegment to = memoryAround(target);
      Bulk.copy(from, address - from.address(), to, target - to.address(), size);
      copied = true;
      blocks.free(address);
    } catch (RuntimeException e) {
      blocks.free(target);
      throw e;
    } catch (Error e) {
      // The old block may be gone, so the caller must learn of the new one. At worst the old leaks.
      if (!copied) {
        throw e;
      }
    }
    return target;
  }

  @Override
  public long relocate(long address) {
    long size = blocks.sizeOf(address);
    chunks.checkNotWalking();
    Usage usage = blocks.usage();
    if (--callsUntilPlan < 0 || usage.frees() - freesAtPlan > usage.blocks() / 8) {
      blocks.planCompaction();
      freesAtPlan = usage.frees();
      callsUntilPlan = usage.blocks() - 1;
    }
    long target = blocks.takeBetter(address);
    if (target == 0) {
      return address;
    }
    freesAtPlan++;
    if (ranges.profiler.follow(address, target)) {
      blocks.noteSampled(target);
    }
    return move(address, target, size);
  }

  @Override
  public void keepOffFastPaths(long address) {
    blocks.noteSampled(address);
  }

  @Override
  public void replanCompaction() {
    callsUntilPlan = 0;
  }

  @Override
  public void free(long address) {
    blocks.free(address);
  }

  @Override
  public long sizeOf(long address) {
    return blocks.sizeOf(address);
  }

  @Override
  public MemorySegment memoryAround(long address) {
    return chunkAround(address).memory();
  }

  private HeldChunk chunkAround(long address) {
    HeldChunk chunk = chunks.findSurely(address);
    if (chunk == null) {
      throw ranges.notABlock(address, "another thread has just freed it");
    }
    return chunk;
  }

  @Override
  public void clear(long address, long offset, long size) {
    HeldChunk chunk = chunkAround(address);
    long from = address + offset - chunk.start();
    if (size >= LAZY_CLEARING
        && chunk.ownMemory
        && !chunk.isPermanent()
        && !chunks.isFrozen()
        && (size >= ALWAYS_LAZY_CLEARING || chunk.isUntouched(address))) {
      chunks.calls.clearLazily(address + offset, size);
    } else {
      Bulk.clear(chunk.memory(), from, size);
    }
  }

  @Override
  public long[] roomFor(long size, long alignment) {
    return blocks.roomFor(size, alignment);
  }

  @Override
  public long naturalAlignment() {
    return blocks.naturalAlignment();
  }

  @Override
  public long blockLimit() {
    return blocks.blockLimit();
  }

  @Override
  public boolean mayShareBlocks() {
    return servesAnySize();
  }

  private boolean servesAnySize() {
    return blocks.blockLimit() == Alignments.MAX_SIZE;
  }

  @Override
  public long freeCount() {
    return chunks.family.frees();
  }

  @Override
  public void configure(HeapConfig config) {
    NestedSource.checkNoCycle(chunks, config);
    synchronized (chunks) {
      chunks.enter();
      chunks.configure(config);
    }
    blocks.configure(config);
    if (chunks.reservedBytes() > config.maxSize()) {
      chunks.reclaim(Tenant.Need.TRIM);
    }
    chunks.purger.releaseUnwanted();
  }

  @Override
  public void checkCallable() {
    chunks.checkCallable();
  }

  @Override
  public Chunks chunks() {
    return chunks;
  }

  @Override
  public Runnable lease(boolean shared) {
    return chunks.leases.onHeap();
  }

  @Override
  public void setFrozen(boolean frozen) {
    chunks.setFrozen(frozen);
  }

  @Override
  public boolean isFrozen() {
    return chunks.isFrozen();
  }

  @Override
  public long trim() {
    return chunks.purger.trim();
  }

  @Override
  public HeapStats.Builder stats() {
    synchronized (chunks) {
      chunks.mend();
      HeapStats.Builder stats = chunks.describe(blocks.usage().describe(HeapStats.builder()));
      if (!chunks.isClosed()) {
        blocks.describeFreeSpace(stats);
      }
      return stats;
    }
  }

  @Override
  public HeapProfile profile() {
    return ranges.profiler.profile();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    blocks.exclusively(
        () -> {
          synchronized (chunks) {
            chunks.enter();
            chunks.walk(
                chunk -> {
                  visitor.chunk(chunk.start(), chunk.size());
                  ranges.space.walk(chunk, visitor);
                });
          }
        });
  }

  @Override
  public void verify() {
    blocks.exclusively(blocks::verify);
  }

  @Override
  public void close() {
    chunks.checkNotWalking();
    Headroom.ensure();
    blocks.exclusively(
        () -> {
          synchronized (chunks) {
            chunks.mend();
            chunks.close();
          }
        });
    chunks.purger.releaseAll();
  }
}
