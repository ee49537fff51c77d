package dev.heapsmith.freelist;

import dev.heapsmith.core.tagged.FreeBlocks;
import dev.heapsmith.core.tagged.FreeIndex;
import java.util.function.IntConsumer;

/** A doubly linked list, searched from the block that was freed last. */
final class FirstFit implements FreeIndex {
  private final FreeBlocks blocks;
  private int head = FreeBlocks.NONE;

  FirstFit(FreeBlocks blocks) {
    this.blocks = blocks;
  }

  @Override
  public void add(int block) {
    head = blocks.push(head, block);
  }

  @Override
  public void remove(int block) {
    head = blocks.unlink(head, block);
  }

  @Override
  public int find(long size, long alignment) {
    return blocks.firstFit(head, size, alignment);
  }

  @Override
  public long largest() {
    return blocks.largest(head);
  }

  @Override
  public void forEach(IntConsumer action) {
    for (int block = head; block != FreeBlocks.NONE; block = blocks.next(block)) {
      action.accept(block);
    }
  }
}
