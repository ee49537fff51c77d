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
  private static final int TAG_BYTES = Integer.BYTES;

  // Keeps the small numbers that programs store from looking like tags.
  private static final int DISGUISE = 0x5EA1_7A65;

  private BoundaryTags() {}

  static void writeLow(Chunk chunk, long address, int block) {
    write(chunk, address, address, block);
  }

  static void writeHigh(Chunk chunk, long end, int block) {
    write(chunk, end, end - TAG_BYTES, block);
  }

  static int readLow(Chunk chunk, long address) {
    return read(chunk, address, address);
  }

  static int readHigh(Chunk chunk, long end) {
    return read(chunk, end, end - TAG_BYTES);
  }

  private static void write(Chunk chunk, long edge, long address, int block) {
    if ((edge & (HeldChunk.PAGE - 1)) == 0 && chunk instanceof HeldChunk held) {
      held.setEdgeTag(address, block);
    } else {
      chunk.setInt(address, block ^ DISGUISE);
    }
  }

  private static int read(Chunk chunk, long edge, long address) {
    return (edge & (HeldChunk.PAGE - 1)) == 0 && chunk instanceof HeldChunk held
        ? held.edgeTag(address)
        : chunk.getInt(address) ^ DISGUISE;
  }
}
