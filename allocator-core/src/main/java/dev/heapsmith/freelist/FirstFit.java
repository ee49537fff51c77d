package dev.heapsmith.freelist;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.tagged.FreeBlocks;
import dev.heapsmith.core.tagged.FreeIndex;
import java.util.function.IntConsumer;

/** A doubly linked list, searched from the block that was freed last. */
final class FirstFit implements FreeIndex {
  private final FreeBlocks blocks;
  private int head = FreeBlocks.NONE;

  /** No block is larger. It spares a request that waits for evictions a search after each. */
  private long ceiling;

  /** The largest block, or none if that is not known. */
  private int top = FreeBlocks.NONE;

  /**
   * No block but {@link #top} is larger. So what is left of a split one is known to be the largest.
   */
  private long runnerUp;

  FirstFit(FreeBlocks blocks) {
    this.blocks = blocks;
  }

  @Override
  public void add(int block) {
    head = blocks.push(head, block);
    ceiling = Math.max(ceiling, blocks.size(block));
    rank(block);
  }

  private void rank(int block) {
    long size = blocks.size(block);
    if (size >= Math.max(runnerUp, blocks.size(top))) {
      runnerUp = Math.max(runnerUp, blocks.size(top));
      top = block;
    } else {
      runnerUp = Math.max(runnerUp, size);
    }
  }

  @Override
  public void remove(int block) {
    head = blocks.unlink(head, block);
    top = block == top ? FreeBlocks.NONE : top;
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
    if (top == FreeBlocks.NONE) {
      long bound = runnerUp;
      runnerUp = 0;
      for (int block = head; block != FreeBlocks.NONE; block = blocks.next(block)) {
        rank(block);
        if (blocks.size(block) == bound) {
          runnerUp = bound;
          break;
        }
      }
    }
    return blocks.size(top);
  }

  @Override
  public void forEach(IntConsumer action) {
    for (int block = head; block != FreeBlocks.NONE; block = blocks.next(block)) {
      action.accept(block);
    }
  }
}
