package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Space;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.BlockHeap;
import dev.heapsmith.core.monitor.Profiler;
import java.lang.foreign.MemorySegment;

/**
 * A heap for blocks of any size, which a {@link Placement} positions. A strategy's provider returns
 * one of these.
 */
public class PlacedHeap extends BlockHeap {
  private final Memory memory;

  /** Creates a heap, with no memory but its {@code min-size}. */
  public PlacedHeap(HeapConfig config, Placement.Factory strategy) {
    this(config, strategy, 0);
  }

  /**
   * Creates a heap that keeps some of the blocks that were freed last, of each size up to 1 KiB,
   * for the next request of that size. The placement gets them late, but before the heap grows, is
   * walked or is trimmed.
   */
  public PlacedHeap(HeapConfig config, Placement.Factory strategy, int keptPerSize) {
    checkArgument(keptPerSize >= 0 && keptPerSize <= 1024, "from 0 to 1024 blocks can be kept");

    Memory made = new Memory(config, Alignments.GRANULE, false);
    Profiler profiler = new Profiler();
    memory = made;
    super(
        made,
        new Ranges(made, new Space(made, strategy, keptPerSize, Alignments.GRANULE), profiler),
        profiler);
  }

  @Override
  protected final MemorySegment reach(long address, long offset, long bytes) {
    HeldChunk chunk = memory.findRecent(address);
    return chunk != null
            && offset >= 0
            && bytes > 0
            && chunk.holds(address, offset, bytes)
            && !memory.isClosed()
        ? chunk.memory()
        : super.reach(address, offset, bytes);
  }
}
