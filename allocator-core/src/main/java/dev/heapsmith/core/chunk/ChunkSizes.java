package dev.heapsmith.core.chunk;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.AddressSpace;

/**
 * The sizes of a heap's ordinary chunks.
 *
 * @param capacity the most that the heap can hold
 * @param isDivisible whether a chunk over a sixteenth of the limit is kept to one block, so that
 *     the heap can give back a small part of itself
 */
public record ChunkSizes(HeapConfig config, long capacity, boolean isDivisible) {
  static final long AUTO_MIN = 64 * 1024;
  private static final long AUTO_MAX = AddressSpace.HUGE_PAGE;

  /** A chunk adds this fraction to the heap, so that the newest one's unused part stays small. */
  private static final int GROWTH_DIVISOR = 32;

  /** A chunk for middling blocks holds this many, if the heap may grow by that much. */
  private static final int BLOCKS_PER_CHUNK = 16;

  private static final int FEWEST_PARTS = 16;

  /** Returns a size that no new ordinary chunk exceeds. */
  public long largest() {
    return isDivisible
        ? Math.max(
            HeldChunk.PAGE, Alignments.down(config.maxSize() / FEWEST_PARTS, Alignments.GRANULE))
        : Long.MAX_VALUE;
  }

  /** Tells whether chunks grow with the heap. A small heap that need not divide is one chunk. */
  boolean isAuto() {
    return config.isChunkSizeAuto()
        ? isDivisible || capacity > AUTO_MAX
        : config.chunkSize() > largest();
  }

  /** Returns the size above which a block gets a chunk to itself. */
  long largestOrdinaryBlock() {
    return isAuto() ? Math.min(capacity / BLOCKS_PER_CHUNK, AUTO_MAX) : config.chunkSize();
  }

  /** Returns the size of the next chunk for small blocks, in a heap that holds some bytes. */
  public long usual(long reserved) {
    long grown =
        Math.clamp(Alignments.down(reserved / GROWTH_DIVISOR, AUTO_MIN), AUTO_MIN, AUTO_MAX);
    return isAuto() ? Math.min(grown, largest()) : config.chunkSize();
  }

  long forBlock(long block, long reserved) {
    long usual = usual(reserved);
    // A whole number of middling blocks, so that blocks of any one size leave nothing over.
    return isAuto() && block > usual / BLOCKS_PER_CHUNK
        ? block
            * Math.clamp(Math.max(usual, reserved / GROWTH_DIVISOR) / block, 1, BLOCKS_PER_CHUNK)
        : usual;
  }

  /** A heap's {@code min-size} is one chunk if it may be, so that it serves a large block. */
  long largestUpFront() {
    return config.isChunkSizeAuto() && !isDivisible
        ? Long.MAX_VALUE
        : Math.min(config.chunkSize(), largest());
  }
}
