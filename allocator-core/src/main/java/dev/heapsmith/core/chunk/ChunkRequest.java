package dev.heapsmith.core.chunk;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.AddressSpace;

/**
 * The chunk that a heap would like, and how far it can be cut down.
 *
 * @param minimum the bytes of the block that it is for
 * @param unit the stride of a pool's blocks, or 16
 * @param large whether that block is too big for an ordinary chunk
 * @param huge whether it is to have huge pages, if it is large enough for one
 */
record ChunkRequest(
    long minimum, long wanted, long unit, long alignment, boolean large, boolean huge) {
  /** The largest ordinary chunk of {@code chunk-size=auto}. */
  private static final long AUTO_MAX = AddressSpace.HUGE_PAGE;

  static final long AUTO_MIN = 64 * 1024;

  /** Below this, a huge page that is half used would be a large part of the heap. */
  private static final long BIG_HEAP = 32L << 20;

  /** A chunk adds this fraction to the heap, so that the newest one's unused part stays small. */
  private static final int GROWTH_DIVISOR = 32;

  /** A chunk for middling blocks holds this many, if the heap may grow by that much. */
  private static final int BLOCKS_PER_CHUNK = 16;

  /** Sizes a chunk for a block, in a heap that holds {@code reserved} of {@code capacity} bytes. */
  static ChunkRequest of(
      HeapConfig config, long reserved, long capacity, long block, long unit, long alignment) {
    boolean large = block > largestOrdinaryBlock(config, capacity);
    long wanted = config.chunkSize();
    if (large) {
      wanted = block;
    } else if (config.isChunkSizeAuto() && capacity > AUTO_MAX) {
      wanted = Math.clamp(Alignments.down(reserved / GROWTH_DIVISOR, AUTO_MIN), AUTO_MIN, AUTO_MAX);
      if (block > wanted / BLOCKS_PER_CHUNK) {
        // A whole number of such blocks, so that blocks of any one size leave nothing over.
        wanted =
            block
                * Math.clamp(
                    Math.max(wanted, reserved / GROWTH_DIVISOR) / block, 1, BLOCKS_PER_CHUNK);
      }
    }
    return new ChunkRequest(
        block,
        wanted,
        unit,
        Math.max(alignment, Alignments.GRANULE),
        large,
        wantsHugePages(config, reserved + wanted, Math.max(block, alignment)));
  }

  // A block of up to a small page is resident anyway once it is used. A larger one may be mostly
  // untouched, and so may the gaps that a large alignment leaves.
  private static boolean wantsHugePages(HeapConfig config, long heapBytes, long block) {
    return switch (config.hugePages()) {
      case AUTO -> block <= HeldChunk.PAGE && heapBytes >= BIG_HEAP;
      case ALWAYS -> true;
      case NEVER -> false;
    };
  }

  /** Sizes a chunk for a heap that lacks {@code missing} of the bytes that it keeps. */
  static ChunkRequest toKeep(
      HeapConfig config, long kept, long missing, long unit, long alignment) {
    long wanted =
        config.isChunkSizeAuto() ? missing : Math.min(missing, config.chunkSize() / unit * unit);
    return new ChunkRequest(
        Alignments.up(unit, Alignments.GRANULE),
        Alignments.up(Math.max(1, Math.ceilDiv(wanted, unit)) * unit, Alignments.GRANULE),
        unit,
        Math.max(alignment, Alignments.GRANULE),
        false,
        wantsHugePages(config, kept, 0));
  }

  Refusal refused(AllocationFailure.Reason reason, String detail) {
    return new Refusal(reason, alignment, detail);
  }

  /** Returns the size above which a block gets a chunk to itself. */
  static long largestOrdinaryBlock(HeapConfig config, long capacity) {
    return config.isChunkSizeAuto() && capacity > AUTO_MAX
        ? Math.min(capacity / BLOCKS_PER_CHUNK, AUTO_MAX)
        : config.chunkSize();
  }

  /** Tells whether the chunk would serve several requests like the one that it is for. */
  boolean isShareable() {
    return minimum <= wanted / 4;
  }

  /** Returns the largest size that serves within {@code room}, or else the minimum. */
  long cutTo(long room) {
    long units = Alignments.down(Math.min(wanted, room), Alignments.GRANULE) / unit;
    return Math.max(minimum, Alignments.up(units * unit, Alignments.GRANULE));
  }
}
