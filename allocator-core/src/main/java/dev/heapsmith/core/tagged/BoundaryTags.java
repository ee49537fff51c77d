package dev.heapsmith.core.tagged;

import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.chunk.HeldChunk;

/**
 * The bytes that a free block holds. A used block holds nothing of ours.
 *
 * <pre>
 * address                               address + size
 * +--------+-------------------+--------+
 * | tag: 4 |      unused       | tag: 4 |
 * +--------+-------------------+--------+
 * </pre>
 *
 * <p>Both tags name the block's record in {@link FreeBlocks}, so either neighbour finds it at once.
 * A stale write can change a tag, so the record must agree before a tag is believed.
 *
 * <p>A tag at the edge of a system's page would keep a page resident on which no block lives. It is
 * kept on the Java heap instead.
 */
final class BoundaryTags {
  /** Where a block's low tag lies, from its start. */
  static final int LOW = 0;

  /** Where its high tag lies, from its end. */
  static final int HIGH = -Integer.BYTES;

  // Keeps the small numbers that programs store from looking like tags.
  private static final int DISGUISE = 0x5EA1_7A65;

  private BoundaryTags() {}

  static void write(Chunk chunk, long edge, int side, int block) {
    if ((edge & (HeldChunk.PAGE - 1)) == 0 && chunk instanceof HeldChunk held) {
      held.setEdgeTag(edge + side, block);
    } else {
      chunk.setInt(edge + side, block ^ DISGUISE);
    }
  }

  static int read(Chunk chunk, long edge, int side) {
    return (edge & (HeldChunk.PAGE - 1)) == 0 && chunk instanceof HeldChunk held
        ? held.edgeTag(edge + side)
        : chunk.getInt(edge + side) ^ DISGUISE;
  }
}
