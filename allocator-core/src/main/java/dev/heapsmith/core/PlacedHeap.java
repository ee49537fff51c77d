package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.block.Space;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.BlockHeap;
import dev.heapsmith.core.monitor.Profiler;

/**
 * A heap for blocks of any size, which a {@link Placement} positions. A strategy's provider returns
 * one of these.
 */
public class PlacedHeap extends BlockHeap {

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

    Memory memory = new Memory(config, Alignments.GRANULE, false);
    Profiler profiler = new Profiler();
    super(
        memory,
        new Ranges(memory, new Space(memory, strategy, keptPerSize, Alignments.GRANULE), profiler),
        profiler);
  }
}
