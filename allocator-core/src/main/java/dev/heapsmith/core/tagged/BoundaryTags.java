package dev.heapsmith.core.tagged;

import dev.heapsmith.core.Chunk;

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
 */
final class BoundaryTags {
  private static final int TAG_BYTES = Integer.BYTES;

  // Keeps the small numbers that programs store from looking like tags.
  private static final int DISGUISE = 0x5EA1_7A65;

  private BoundaryTags() {}

  static void writeLow(Chunk chunk, long address, int block) {
    chunk.setInt(address, block ^ DISGUISE);
  }

  static void writeHigh(Chunk chunk, long end, int block) {
    writeLow(chunk, end - TAG_BYTES, block);
  }

  static int readLow(Chunk chunk, long address) {
    return chunk.getInt(address) ^ DISGUISE;
  }

  static int readHigh(Chunk chunk, long end) {
    return readLow(chunk, end - TAG_BYTES);
  }
}
