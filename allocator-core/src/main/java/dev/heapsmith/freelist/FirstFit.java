package dev.heapsmith.freelist;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.tagged.FreeBlocks;
import dev.heapsmith.core.tagged.FreeIndex;
import dev.heapsmith.core.tagged.SizeBands;
import java.util.function.IntConsumer;

/** A doubly linked list, searched from the block that was freed last. */
final class FirstFit implements FreeIndex {
  private final FreeBlocks blocks;
  private int head = FreeBlocks.NONE;

  /** No block is larger. It spares a request that waits for evictions a search after each. */
  private long ceiling;

  private final int[] blocksByBand = new int[SizeBands.COUNT];

  FirstFit(FreeBlocks blocks) {
    this.blocks = blocks;
  }

  @Override
  public void add(int block) {
    head = blocks.push(head, block);
    ceiling = Math.max(ceiling, blocks.size(block));
    blocksByBand[SizeBands.of(blocks.size(block))]++;
  }

  @Override
  public void remove(int block) {
    head = blocks.unlink(head, block);
    blocksByBand[SizeBands.of(blocks.size(block))]--;
  }

  @Override
  public int find(long size, long alignment) {
    if (size > ceiling) {
      return FreeBlocks.NONE;
    }
    int block = blocks.firstFit(head, size, alignment);
    if (block == FreeBlocks.NONE) {
      // A block of this size and room to align it would have fitted.
      ceiling = Math.min(ceiling, size + alignment - 2 * Alignments.GRANULE);
    }
    return block;
  }

  @Override
  public long largest() {
    int band = SizeBands.of(ceiling);
    while (band > 0 && blocksByBand[band] == 0) {
      band--;
    }
    return Math.max(SizeBands.floor(band), blocks.largest(head));
  }

  @Override
  public void forEach(IntConsumer action) {
    for (int block = head; block != FreeBlocks.NONE; block = blocks.next(block)) {
      action.accept(block);
    }
  }
}
