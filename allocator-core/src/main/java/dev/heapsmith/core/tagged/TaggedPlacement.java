package dev.heapsmith.core.tagged;

import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.Placement;
import java.util.BitSet;
import java.util.function.Function;
import java.util.function.LongFunction;

/** Splits free blocks to serve requests, and merges freed blocks with their free neighbours. */
public final class TaggedPlacement implements Placement {
  private static final int NONE = FreeBlocks.NONE;

  private final FreeBlocks blocks = new FreeBlocks();
  private final LongFunction<Chunk> chunkAt;
  private final FreeIndex index;
  private final Split split;
  private final boolean combine;
  private boolean hasUnmergedBlocks;

  /**
   * Creates a placement with no memory.
   *
   * @param combine whether to merge at each free; if not, only when a request would fail
   */
  public TaggedPlacement(
      LongFunction<Chunk> chunkAt,
      Function<FreeBlocks, FreeIndex> index,
      Split split,
      boolean combine) {
    this.chunkAt = chunkAt;
    this.index = index.apply(blocks);
    this.split = split;
    this.combine = combine;
  }

  @Override
  public void give(Chunk chunk, long address, long size) {
    long end = address + size;
    int below = combine && chunk.isFreeBelow(address) ? blockEndingAt(chunk, address) : NONE;
    int above = combine && chunk.isFreeAbove(end) ? blockStartingAt(chunk, end) : NONE;
    hasUnmergedBlocks |= !combine;
    if (below == NONE && above == NONE) {
      add(chunk, address, end);
    } else if (below == NONE) {
      moveStart(chunk, above, address);
    } else {
      if (above != NONE) {
        end = blocks.end(above);
        remove(above);
      }
      moveEnd(chunk, below, end);
    }
  }

  @Override
  public long take(long size, long alignment) {
    return carve(index.find(size, alignment), size, alignment);
  }

  @Override
  public long takeThoroughly(long size, long alignment) {
    int block = index.findThoroughly(size, alignment);
    if (block == NONE && hasUnmergedBlocks) {
      compact();
      block = index.findThoroughly(size, alignment);
    }
    return carve(block, size, alignment);
  }

  /** Cuts a request out of a block. What is left on either side stays free. */
  private long carve(int block, long size, long alignment) {
    if (block == NONE) {
      return 0;
    }
    long start = blocks.address(block);
    long end = blocks.end(block);
    long address =
        split == Split.BOTTOM_UP
            ? Alignments.up(start, alignment)
            : Alignments.down(end - size, alignment);
    if (address > start) {
      Chunk chunk = chunkAt.apply(start);
      moveEnd(chunk, block, address);
      add(chunk, address + size, end);
    } else if (address + size < end) {
      moveStart(chunkAt.apply(start), block, address + size);
    } else {
      remove(block);
    }
    return address;
  }

  @Override
  public void claim(Chunk chunk, long address, long size) {
    long end = address;
    while (end < address + size) {
      int block = blockStartingAt(chunk, end);
      end = blocks.end(block);
      remove(block);
    }
    add(chunk, address + size, end);
  }

  @Override
  public void compact() {
    for (int block = 1; hasUnmergedBlocks && block <= blocks.highest(); block++) {
      if (blocks.exists(block)) {
        mergeUpwards(block);
      }
    }
    hasUnmergedBlocks = false;
  }

  private void mergeUpwards(int block) {
    long start = blocks.address(block);
    long end = blocks.end(block);
    Chunk chunk = chunkAt.apply(start);
    if (chunk.isFreeBelow(start) || !chunk.isFreeAbove(end)) {
      return; // Only the lowest block of a run does the merging.
    }
    remove(block);
    while (chunk.isFreeAbove(end)) {
      int above = blockStartingAt(chunk, end);
      end = blocks.end(above);
      remove(above);
    }
    add(chunk, start, end);
  }

  private void add(Chunk chunk, long start, long end) {
    if (start < end) {
      int block = blocks.create();
      blocks.setRange(block, start, end);
      BoundaryTags.write(chunk, start, BoundaryTags.LOW, block);
      BoundaryTags.write(chunk, end, BoundaryTags.HIGH, block);
      index.add(block);
    }
  }

  private void moveStart(Chunk chunk, int block, long start) {
    BoundaryTags.write(chunk, start, BoundaryTags.LOW, block);
    setRange(block, start, blocks.end(block));
  }

  private void moveEnd(Chunk chunk, int block, long end) {
    BoundaryTags.write(chunk, end, BoundaryTags.HIGH, block);
    setRange(block, blocks.address(block), end);
  }

  private void setRange(int block, long start, long end) {
    index.remove(block);
    blocks.setRange(block, start, end);
    index.add(block);
  }

  private void remove(int block) {
    index.remove(block);
    blocks.delete(block);
  }

  private int blockStartingAt(Chunk chunk, long address) {
    int block = BoundaryTags.read(chunk, address, BoundaryTags.LOW);
    if (!blocks.exists(block) || blocks.address(block) != address) {
      throw damagedTag("starts", address);
    }
    return block;
  }

  private int blockEndingAt(Chunk chunk, long end) {
    int block = BoundaryTags.read(chunk, end, BoundaryTags.HIGH);
    if (!blocks.exists(block) || blocks.end(block) != end) {
      throw damagedTag("ends", end);
    }
    return block;
  }

  private static HeapCorruptedException damagedTag(String side, long address) {
    return new HeapCorruptedException(
        "the free block that %s at 0x%x was overwritten, after a free or from a block beside it"
            .formatted(side, address));
  }

  @Override
  public long largestFree() {
    return index.largest();
  }

  @Override
  public long freeBlocks() {
    return blocks.count();
  }

  @Override
  public long freeBlockSize(Chunk chunk, long address, long gap) {
    return blocks.size(blockStartingAt(chunk, address));
  }

  @Override
  public void verify() {
    BitSet reached = new BitSet();
    index.forEach(
        block -> {
          Chunk chunk = chunkAt.apply(blocks.address(block));
          reached.set(blockStartingAt(chunk, blocks.address(block)));
          blockEndingAt(chunk, blocks.end(block));
        });
    if (reached.cardinality() != blocks.count()) {
      throw new HeapCorruptedException(
          "the index reaches %s of %s free blocks"
              .formatted(reached.cardinality(), blocks.count()));
    }
  }
}
