package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.chunk.Family;
import dev.heapsmith.core.front.ChunkStore;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.source.Posix;
import java.lang.foreign.MemorySegment;

/**
 * A heap for blocks of any size, which a {@link Placement} positions. A strategy's provider returns
 * one of these.
 */
public class PlacedHeap extends Front {
  private final Ranges ranges;
  private final Family family;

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
    Ranges ranges = Ranges.create(config, strategy, Alignments.GRANULE, keptPerSize);
    super(config, new ChunkStore(ranges, ranges).open());
    this.ranges = ranges;
    family = ranges.space.chunks.family;
  }

  @Override
  protected final MemorySegment reach(long address, long offset, long bytes) {
    MemorySegment memory =
        offset >= 0
                && offset <= ranges.sizeIfUndisturbed(address) - bytes
                && bytes > 0
                && family.staysMapped()
            ? Posix.EVERYTHING
            : super.reach(address, offset, bytes);
    return Posix.folded(memory);
  }
}
