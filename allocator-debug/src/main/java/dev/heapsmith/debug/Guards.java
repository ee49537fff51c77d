package dev.heapsmith.debug;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.spi.Option;

/**
 * How a block is wrapped.
 *
 * <pre>
 * inner block                    address        address + size
 * +---------------+--------------+--------------+--------------+
 * | for alignment | guard: 0xFD  | new:   0xCD  | guard: 0xFD  |
 * |               |              | freed: 0xDD  |              |
 * +---------------+--------------+--------------+--------------+
 * |&lt;----------- lead -----------&gt;|
 * </pre>
 */
final class Guards {
  static final byte GUARD = (byte) 0xFD;
  static final byte NEW = (byte) 0xCD;
  static final byte FREED = (byte) 0xDD;

  // A strategy with a block-size is a pool, and needs larger blocks to hold the guards.
  private static final Option<Long> BLOCK_SIZE =
      Option.size("block-size", "0", 0, Alignments.MAX_SIZE, "");
  private static final Option<Long> ALIGNMENT =
      Option.size("alignment", "0", 0, Alignments.MAX_SIZE, "");
  private static final Option<Long> RESERVE = Option.count("reserve", 0, Long.MAX_VALUE, "");

  private final long width;
  private final long poolBlockSize;
  private final long naturalAlignment;

  Guards(HeapConfig config) {
    width = DebugDecorator.GUARD.in(config);
    long blockSize = BLOCK_SIZE.in(config);
    poolBlockSize = blockSize == 0 ? 0 : Math.max(blockSize, config.minAllocSize());
    long asked = blockSize == 0 ? Alignments.GRANULE : ALIGNMENT.in(config);
    naturalAlignment =
        asked != 0 ? asked : Math.min(Long.lowestOneBit(blockSize), Alignments.GRANULE);
  }

  /** Returns the layout of a block with its guards. */
  GuardedBlock.Layout around(long size, long alignment) {
    return new GuardedBlock.Layout(size, alignment, lead(alignment), width);
  }

  private long lead(long alignment) {
    return Alignments.up(width, Math.max(alignment, naturalAlignment));
  }

  /** Refuses what a pool would refuse if its blocks had not been enlarged. */
  void checkFits(long size, long alignment) {
    if (poolBlockSize != 0 && (size > poolBlockSize || alignment > naturalAlignment)) {
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          alignment,
          "its blocks have " + poolBlockSize + " bytes, aligned to " + naturalAlignment);
    }
  }

  /** Returns the largest request that fits in an inner block. */
  long roomIn(long innerSize) {
    long room = Math.max(0, innerSize - lead(1) - width);
    return poolBlockSize == 0 ? room : Math.min(room, poolBlockSize);
  }

  HeapConfig enlarge(HeapConfig config) {
    if (poolBlockSize == 0) {
      return config;
    }
    long enlarged = Alignments.up(lead(1) + poolBlockSize + width, naturalAlignment);
    HeapConfig.Builder inner =
        config.toBuilder()
            .option(BLOCK_SIZE.key(), enlarged)
            .option(ALIGNMENT.key(), naturalAlignment);
    long reserve = RESERVE.in(config);
    if (reserve > config.maxSize() / enlarged && reserve <= config.maxSize() / poolBlockSize) {
      inner.option(RESERVE.key(), config.maxSize() / enlarged);
    }
    return inner.build();
  }
}
