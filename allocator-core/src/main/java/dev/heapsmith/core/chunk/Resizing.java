package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.MemorySegment;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Has the source resize a chunk that holds one block, at its start, and nothing else. */
final class Resizing extends Errand {
  /** A chunk that grows gains this fraction more, so that small steps seldom come here. */
  private static final int SLACK_DIVISOR = 16;

  private final HeldChunk chunk;
  private final long blockSize;
  private final long alignment;
  private final ObjLongConsumer<HeldChunk> onResized;
  private long size;
  private long oldBlockSize;
  private @Nullable MemorySegment memory;
  private @Nullable HeldChunk resized;

  /** Whether the budget stood in the way. */
  boolean lackedRoom;

  Resizing(
      Chunks chunks,
      HeldChunk chunk,
      long blockSize,
      long alignment,
      ObjLongConsumer<HeldChunk> onResized) {
    super(chunks);
    this.chunk = chunk;
    this.blockSize = blockSize;
    this.alignment = alignment;
    this.onResized = onResized;
  }

  /** Where the block is now, or 0 if nothing has changed. */
  long address;

  @Override
  @GuardedBy("chunks")
  boolean depart() {
    if (!mayChange(chunk)
        || chunk.placed
        || chunk.pins > 0
        || chunk.permanent
        || !chunk.source.equals(chunks.calls.source())
        || !chunk.ledger.startsAt(chunk.start())
        || chunk.ledger.sizeAt(chunk.start()) != chunk.occupied) {
      return false;
    }
    long most =
        chunk.size()
            + Math.max(0, chunks.budget.maxSize - chunks.budget.reserved - chunks.promised());
    lackedRoom = blockSize > most;
    if (!lackedRoom) {
      long slack =
          blockSize > chunk.size()
                  && chunks.config().largeBlocks() == HeapConfig.LargeBlocks.RETAINED
              ? Math.min(blockSize, most - blockSize) / SLACK_DIVISOR
              : 0;
      size = blockSize + Alignments.down(slack, Alignments.GRANULE);
      promised = Math.max(0, size - chunk.size());
      oldBlockSize = chunk.occupied;
      chunks.sendAway(chunk);
    }
    return !lackedRoom;
  }

  @Override
  void travel() {
    memory = chunks.calls.resize(chunk, size, alignment);
    address = memory == null ? 0 : memory.address();
  }

  @Override
  @GuardedBy("chunks")
  void settle() {
    if (memory != null) {
      if (resized == null) {
        HeldChunk fresh =
            new HeldChunk(chunk.source, memory, size, true, chunk.ownMemory, chunk.lifetime);
        fresh.alignments = chunk.alignments;
        fresh.ledger.add(fresh.start(), blockSize);
        fresh.noteOccupied(fresh.start(), chunks.closed ? 0 : blockSize);
        resized = fresh;
      }
      chunks.remove(chunk);
      chunks.add(resized);
      chunks.noteNews();
    } else if (size > 0) {
      chunks.takeBack(chunk);
    }
  }

  @Override
  @GuardedBy("chunks")
  void arrive() {
    if (resized != null) {
      onResized.accept(resized, oldBlockSize);
    }
  }
}
