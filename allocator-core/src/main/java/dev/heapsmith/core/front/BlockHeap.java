package dev.heapsmith.core.front;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Hierarchy;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.monitor.Profiler;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A heap whose blocks lie in chunks from a source: what every strategy's heap is. */
public abstract class BlockHeap extends Front {
  final Memory memory;
  final Blocks blocks;
  final Hierarchy hierarchy;
  private final Profiler profiler;

  // All heaps share the accessors, which must stay small enough to be inlined.
  private final OutOfLine sizeOutOfLine;

  /** Hears of each move, while both blocks are live. It is set before the heap is shared. */
  @Nullable BiConsumer<Long, Long> onCopy;

  // A round of compaction ends when each block has had its turn, or many were freed. A lost update
  // only makes one longer or shorter.
  private long round;
  private long freesAtRound;
  private long callsLeftInRound;

  /** Takes what the configuration asks for up front, or else gives all back and throws. */
  @SuppressWarnings("this-escape")
  protected BlockHeap(Memory memory, Blocks blocks, Profiler profiler) {
    this.memory = memory;
    this.blocks = blocks;
    this.profiler = profiler;
    hierarchy = memory.hierarchy();
    sizeOutOfLine = new OutOfLine(blocks::sizeOf);
    super(memory.config(), null);
    try {
      configure(memory.config());
    } catch (Throwable e) {
      close();
      throw e;
    }
  }

  @Override
  protected long take(long size, long alignment) {
    return blocks.take(size, alignment);
  }

  @Override
  protected long resize(long address, long size) {
    checkNotHeld(address);
    long resized = blocks.resize(address, size, false);
    if (resized != 0) {
      return resized;
    }
    long oldSize = blocks.sizeOf(address);
    long alignment = blocks.alignmentOf(address);
    try {
      long target =
          size > oldSize
              ? blocks.takeToGrow(oldSize, size, alignment)
              : blocks.take(size, alignment);
      return move(address, target, Math.min(oldSize, size));
    } catch (Refusal refusal) {
      // The search that was refused has flushed the thread caches and the quick lists, which may
      // have freed the neighbour above.
      resized = blocks.resize(address, size, true);
      if (resized == 0) {
        throw refusal;
      }
      return resized;
    }
  }

  /** Copies a block to a new one, frees it, and returns the new one. */
  protected final long move(long address, long target, long size) {
    boolean copied = false;
    try {
      MemorySegment from = reach(address, 0, size);
      MemorySegment to = reach(target, 0, size);
      Bulk.copy(from, address - from.address(), to, target - to.address(), size);
      if (onCopy != null) {
        onCopy.accept(address, target);
      }
      copied = true;
      free(address);
    } catch (RuntimeException e) {
      // Once onCopy has run, a file records the block at the target. The move then stands, even if
      // the free has failed because the heap has closed.
      if (!copied || onCopy == null) {
        free(target);
        throw e;
      }
    } catch (Error e) {
      // The old block may be gone, so the caller must learn of the new one. At worst the old leaks.
      if (!copied) {
        throw e;
      }
    }
    return target;
  }

  @Override
  public final long relocate(long address) {
    checkNotHeld(address);
    long size = blocks.sizeOf(address);
    memory.checkNotWalking();
    Usage usage = blocks.usage();
    if (--callsLeftInRound < 0 || usage.frees() - freesAtRound > usage.blocks() / 8) {
      round++;
      freesAtRound = usage.frees();
      callsLeftInRound = usage.blocks() - 1;
    }
    planNear(address, false);
    long target = blocks.takeBetter(address);
    if (target != 0) {
      // The block will have had its turn, so a later plan could not empty the chunk that it is in.
      planNear(target, true);
      // The move's own free does not count towards the end of the round.
      freesAtRound++;
    }
    return moveIfPlaced(address, target, size);
  }

  private void planNear(long address, boolean stays) {
    HeldChunk chunk = memory.find(address);
    if (chunk != null && chunk.plannedIn() != round) {
      blocks.planCompaction(address, round, stays);
    }
  }

  /** Moves a block to a target, unless that is 0, and returns where it is then. */
  private long moveIfPlaced(long address, long target, long size) {
    if (target == 0) {
      return address;
    }
    if (profiler.follow(address, target)) {
      blocks.watch(target);
    }
    return move(address, target, size);
  }

  /** See {@link InnerHeap#moveElsewhere}. */
  final long moveElsewhere(long address) {
    return moveIfPlaced(address, blocks.takeElsewhere(address), blocks.sizeOf(address));
  }

  /** Has the next {@link #relocate} choose anew what to empty. */
  final void replanCompaction() {
    callsLeftInRound = 0;
  }

  @Override
  public void free(long address) {
    if (address != 0) {
      checkNotHeld(address);
      blocks.free(address);
    }
  }

  @Override
  public long sizeOf(long address) {
    return sizeOutOfLine.apply(address);
  }

  @Override
  public MemorySegment segment(long address) {
    long size = sizeOutOfLine.apply(address);
    MemorySegment around = memoryAround(address);
    return around.asSlice(address - around.address(), size);
  }

  /** Returns memory that holds a live block, in the scope that guards it. */
  protected final MemorySegment memoryAround(long address) {
    if (memory.hasOnlyOwnMemory()) {
      return memory.scoped();
    }
    HeldChunk chunk = memory.find(address);
    if (chunk == null) {
      memory.checkOpen();
      throw new InvalidBlockException(
          "%s has no live block at 0x%x: another thread has just freed it"
              .formatted(this, address));
    }
    return chunk.memory();
  }

  @Override
  protected MemorySegment reach(long address, long offset, long bytes) {
    HeldChunk chunk = memory.findRecent(address);
    if (chunk != null
        && offset >= 0
        && bytes > 0
        && chunk.holds(address, offset, bytes)
        && !memory.isClosed()) {
      return chunk.memory();
    }
    Objects.checkFromIndexSize(offset, bytes, sizeOutOfLine.apply(address));
    return memoryAround(address);
  }

  @Override
  protected final Runnable lease(boolean shared) {
    return hierarchy.lease(shared);
  }

  @Override
  protected final void configure(HeapConfig config) {
    blocks.configure(config);
  }

  @Override
  protected final void runChange(Runnable change) {
    change.run();
    if (memory.isAboveLimit()) {
      memory.reclaim(Reclaimable.Need.TRIM);
    }
    memory.releaseUnwanted();
  }

  @Override
  public final void freeze() {
    memory.setFrozen(true);
  }

  @Override
  public final void unfreeze() {
    memory.setFrozen(false);
  }

  @Override
  public final boolean isFrozen() {
    return memory.isFrozen();
  }

  @Override
  public final long trim() {
    return memory.trim();
  }

  @Override
  public final HeapStats stats() {
    HeapStats.Builder stats = memory.describe(blocks.usage().describe(HeapStats.builder()));
    if (!memory.isClosed()) {
      blocks.describeFreeSpace(stats);
    }
    return withFailures(stats);
  }

  @Override
  public final HeapProfile profile() {
    return profiler.profile();
  }

  @Override
  public final void walk(BlockVisitor visitor) {
    memory.checkCallable();
    blocks.walk(requireNonNull(visitor, "visitor"));
  }

  @Override
  public final void verify() {
    memory.checkCallable();
    blocks.verify();
  }

  @Override
  public final void close() {
    memory.checkNotWalking();
    Headroom.ensure();
    blocks.close();
    try {
      memory.releaseAll();
    } finally {
      noteClosed();
    }
  }
}
