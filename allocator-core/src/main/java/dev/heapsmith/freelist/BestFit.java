package dev.heapsmith.freelist;

import dev.heapsmith.core.tagged.FreeBlocks;
import dev.heapsmith.core.tagged.FreeIndex;
import java.util.function.IntConsumer;

/**
 * A search tree ordered by size and then address, so the first block that fits is the smallest.
 *
 * <p>It is a treap: each block also has a pseudo-random rank, and no child outranks its parent.
 * That keeps the expected depth logarithmic, in whatever order blocks arrive. A request aligned
 * beyond 16 also steps over the blocks that are large enough but lie badly.
 */
final class BestFit implements FreeIndex {
  private static final int NONE = FreeBlocks.NONE;

  private final FreeBlocks blocks;
  private int root = NONE;

  BestFit(FreeBlocks blocks) {
    this.blocks = blocks;
  }

  @Override
  public int find(long size, long alignment) {
    return find(root, size, alignment);
  }

  private int find(int tree, long size, long alignment) {
    if (tree == NONE) {
      return NONE;
    }
    int smaller = blocks.size(tree) >= size ? find(lesser(tree), size, alignment) : NONE;
    if (smaller != NONE) {
      return smaller;
    }
    return blocks.fits(tree, size, alignment) ? tree : find(greater(tree), size, alignment);
  }

  @Override
  public void add(int block) {
    root = add(root, block);
  }

  /** Adds a block as a leaf, rotates it up past lower ranks, and returns the tree's new top. */
  private int add(int tree, int block) {
    if (tree == NONE) {
      return withGreater(withLesser(block, NONE), NONE);
    } else if (precedes(block, tree)) {
      int child = add(lesser(tree), block);
      return rank(child) > rank(tree)
          ? withGreater(child, withLesser(tree, greater(child)))
          : withLesser(tree, child);
    } else {
      int child = add(greater(tree), block);
      return rank(child) > rank(tree)
          ? withLesser(child, withGreater(tree, lesser(child)))
          : withGreater(tree, child);
    }
  }

  @Override
  public void remove(int block) {
    root = remove(root, block);
  }

  private int remove(int tree, int block) {
    if (tree == block) {
      return join(lesser(tree), greater(tree));
    }
    return precedes(block, tree)
        ? withLesser(tree, remove(lesser(tree), block))
        : withGreater(tree, remove(greater(tree), block));
  }

  /** Joins two trees, where all of {@code low} precedes all of {@code high}. */
  private int join(int low, int high) {
    if (low == NONE || high == NONE) {
      return low == NONE ? high : low;
    }
    return rank(low) > rank(high)
        ? withGreater(low, join(greater(low), high))
        : withLesser(high, join(low, lesser(high)));
  }

  @Override
  public long largest() {
    long largest = 0;
    for (int block = root; block != NONE; block = greater(block)) {
      largest = blocks.size(block);
    }
    return largest;
  }

  @Override
  public void forEach(IntConsumer action) {
    forEach(root, action);
  }

  private void forEach(int tree, IntConsumer action) {
    if (tree != NONE) {
      forEach(lesser(tree), action);
      action.accept(tree);
      forEach(greater(tree), action);
    }
  }

  private boolean precedes(int one, int other) {
    return blocks.size(one) != blocks.size(other)
        ? blocks.size(one) < blocks.size(other)
        : blocks.address(one) < blocks.address(other);
  }

  private static int rank(int block) {
    int mixed = block * 0x9E3779B9;
    return (mixed ^ (mixed >>> 15)) * 0x85EBCA6B;
  }

  private int lesser(int block) {
    return blocks.previous(block);
  }

  private int greater(int block) {
    return blocks.next(block);
  }

  private int withLesser(int block, int child) {
    blocks.setPrevious(block, child);
    return block;
  }

  private int withGreater(int block, int child) {
    blocks.setNext(block, child);
    return block;
  }
}
