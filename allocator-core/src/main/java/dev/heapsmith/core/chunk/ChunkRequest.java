package dev.heapsmith.core.chunk;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;

/**
 * The chunk that a heap would like, and how far it can be cut down.
 *
 * @param minimum the bytes of the block that it is for
 * @param unit the stride of a pool's blocks, or 16
 * @param large whether that block is too big for an ordinary chunk
 * @param sizedForItsBlocks whether its size was chosen to suit that block
 * @param huge whether it is to have huge pages, if it is large enough for one
 */
record ChunkRequest(
    long minimum,
    long wanted,
    long unit,
    long alignment,
    boolean large,
    boolean sizedForItsBlocks,
    boolean huge) {

  /** Below this, a huge page that is half used would be a large part of the heap. */
  private static final long BIG_HEAP = 32L << 20;

  /** Sizes a chunk for a block, in a heap that holds {@code reserved} bytes. */
  static ChunkRequest of(ChunkSizes sizes, long reserved, long block, long unit, long alignment) {
    boolean large = block > sizes.largestOrdinaryBlock();
    long wanted = large ? block : sizes.forBlock(block, reserved);
    return new ChunkRequest(
        block,
        wanted,
        unit,
        Math.max(alignment, Alignments.GRANULE),
        large,
        sizes.isAuto(),
        wantsHugePages(sizes.config(), reserved + wanted, Math.max(block, alignment)));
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

  /** Sizes a chunk for a heap that lacks {@code missing} bytes of its floor. */
  static ChunkRequest toKeep(
      ChunkSizes sizes, long floor, long missing, long unit, long alignment) {
    long wanted = Math.min(missing, sizes.largestUpFront() / unit * unit);
    return new ChunkRequest(
        Alignments.up(unit, Alignments.GRANULE),
        Alignments.up(Math.max(1, Math.ceilDiv(wanted, unit)) * unit, Alignments.GRANULE),
        unit,
        Math.max(alignment, Alignments.GRANULE),
        false,
        false,
        wantsHugePages(sizes.config(), floor, 0));
  }

  Refusal refused(AllocationFailure.Reason reason, String detail) {
    return new Refusal(reason, alignment, detail);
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
