package dev.heapsmith.pool;

import com.google.common.math.LongMath;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.pool.page.SizeClasses;
import java.util.Arrays;

/** The one size class of a pool. */
final class OneSize implements SizeClasses {
  private static final int ONLY = 1;
  private static final long FIRST_PAGE = 16 * 1024;
  private static final long LARGEST_PAGE = 512 * 1024;
  private static final int MOST_SLOTS = 16_384;
  private static final int GROWTH_DIVISOR = 4;

  private final long blockSize;
  private final long alignment;
  private final long stride;
  private final byte[] table = new byte[SizeClasses.indexOf(TABLE_LIMIT) + 1];

  /** Pages of multiples of this leave nothing over, and start no slots in one cell. */
  private final long pageUnit;

  OneSize(HeapConfig config) {
    blockSize = blockSizeOf(config);
    long asked = PoolProvider.ALIGNMENT.in(config);
    alignment =
        asked != 0
            ? asked
            : Math.min(Long.lowestOneBit(PoolProvider.BLOCK_SIZE.in(config)), Alignments.GRANULE);
    stride = Alignments.up(blockSize, alignment);
    long boundary = stride < Run.CELL ? Run.CELL : Alignments.GRANULE;
    pageUnit = stride / LongMath.gcd(stride, boundary) * boundary;
    Arrays.fill(table, (byte) ONLY);
  }

  private static long blockSizeOf(HeapConfig config) {
    return Math.max(PoolProvider.BLOCK_SIZE.in(config), config.minAllocSize());
  }

  @Override
  public int count() {
    return ONLY + 1;
  }

  @Override
  public long stride(int sizeClass) {
    return stride;
  }

  @Override
  public long usable(int sizeClass) {
    return blockSize;
  }

  @Override
  public byte[] table() {
    return table;
  }

  @Override
  public int classOf(long size, long asked) {
    return size <= blockSize && asked <= alignment ? ONLY : NONE;
  }

  @Override
  public boolean offersRanges() {
    return false;
  }

  @Override
  public long alignment() {
    return alignment;
  }

  @Override
  public long pageAlignment(boolean shared) {
    return Math.max(alignment, Alignments.GRANULE);
  }

  @Override
  public long pageBytes(int sizeClass, long ownedBytes, boolean shared) {
    long wanted =
        Math.min(
            Math.clamp(ownedBytes / GROWTH_DIVISOR, FIRST_PAGE, LARGEST_PAGE), MOST_SLOTS * stride);
    return pageBytesWithin(ONLY, Math.max(pageUnit, wanted / pageUnit * pageUnit));
  }

  @Override
  public long pageBytesWithin(int sizeClass, long bytes) {
    // A page finds its slots by a reciprocal, which is exact below 4 GiB.
    long slots =
        Math.min(Alignments.down(bytes, Alignments.GRANULE), Math.max(1L << 31, stride)) / stride;
    return Alignments.up(slots * stride, Alignments.GRANULE);
  }

  @Override
  public long keptBytes(HeapConfig config) {
    if (blockSizeOf(config) != blockSize) {
      throw new HeapConfigException(
          "heap '"
              + config.name()
              + "' cannot change min-alloc-size: it would change a pool's block-size");
    }
    return LongMath.saturatedMultiply(PoolProvider.RESERVE.in(config), stride);
  }
}
