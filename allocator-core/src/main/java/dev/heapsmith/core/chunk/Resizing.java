package dev.heapsmith.core.chunk;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One call that has the source resize a large block's chunk, so that growth never needs room for
 * two copies. Meanwhile the chunk is out of the map, as the source may give its addresses to
 * another call before it returns.
 *
 * <p>The source's answer is kept by a plain store. So if an {@link Error} follows, the caller still
 * learns where its block is, and {@link #settle} can be run again later.
 */
public final class Resizing {
  public final HeldChunk chunk;
  private final long blockSize;

  /** The chunk's new size: that of the block, and any slack. */
  private final long size;

  /** The growth, which counts towards the limit while the source is asked for it. */
  private final long pending;

  private final long alignment;
  private final Memory memory;

  private @Nullable MemorySegment answer;
  private @Nullable HeldChunk resized;
  private volatile boolean hasReturned;

  Resizing(Memory memory, HeldChunk chunk, long blockSize, long size, long alignment) {
    this.memory = memory;
    this.chunk = chunk;
    this.blockSize = blockSize;
    this.size = size;
    pending = Math.max(0, size - chunk.size());
    this.alignment = alignment;
  }

  /** Unless {@code isLastResort}, a block does not take a chunk with it that the floor needs. */
  boolean tryToBegin(long maxSize, boolean isLastResort) {
    if (!memory.floor.tryToRemove(chunk, isLastResort)
        || !memory.budget.tryReserve(pending, maxSize)) {
      memory.floor.add(chunk);
      return false;
    }
    memory.budget.beginInFlight();
    memory.map.remove(chunk);
    return true;
  }

  /**
   * Calls the source, with no lock held. Returns where the block is now, or 0 if nothing has
   * changed.
   */
  public long call() {
    try {
      answer = memory.source.resize(chunk.acquisition, size, alignment);
      return answer == null ? 0 : answer.address();
    } finally {
      hasReturned = true;
    }
  }

  public boolean hasReturned() {
    return hasReturned;
  }

  /**
   * Records the answer, and returns the chunk that now holds the block. If this throws, it can be
   * run again.
   */
  public HeldChunk settle() {
    if (answer != null && resized == null) {
      HeldChunk fresh =
          new HeldChunk(
              memory.source.acquisitionOf(
                  chunk.acquisition.source(), answer, size, chunk.acquisition.parentSource()),
              true,
              false);
      fresh.add(fresh.start(), blockSize);
      fresh.noteUsed(fresh.start(), blockSize, chunk.alignments());
      resized = fresh;
    }
    HeldChunk now = resized != null ? resized : chunk;
    memory.map.add(now);
    memory.floor.add(now);
    memory.budget.settle(pending, now.size() - chunk.size());
    memory.budget.endInFlight(true);
    return now;
  }
}
