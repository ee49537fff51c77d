package dev.heapsmith.slab;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.pool.page.SizeClasses;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The slot sizes: steps of 16 up to 256, then eight steps to each doubling, and four from 32 KiB.
 */
final class SlabClasses implements SizeClasses {
  private static final int LARGEST = 2 << 20;

  private static final int[] SIZES =
      IntStream.iterate(
              0,
              size -> size <= LARGEST,
              size ->
                  size + Math.max(16, Integer.highestOneBit(size) / (size < TABLE_LIMIT ? 8 : 4)))
          .toArray();

  private static final int LAST_IN_TABLE = Arrays.binarySearch(SIZES, TABLE_LIMIT);

  /** Two threads' pages that start and end at multiples of this share no cache line of marks. */
  private static final int SHARED_UNIT = 4 * Run.CELL;

  private static final int USUAL_MAX_PAGE = 64 * 1024;
  private static final int MOST_SLOTS = 4096;

  /** A page may leave this fraction of itself unused at its end. */
  private static final int TAIL_DIVISOR = 16;

  /** A new page adds this fraction to what its owner has of the class. */
  private static final int GROWTH_DIVISOR = 4;

  /** Past the usual size it adds this fraction, so that a huge heap has few pages. */
  private static final int LARGE_GROWTH_DIVISOR = 32;

  /** A class needs a heap of this many pages, or a page per class would crowd everything out. */
  private static final int MIN_PAGES_PER_HEAP = 128;

  private final byte[] table = new byte[SizeClasses.indexOf(TABLE_LIMIT) + 1];
  private volatile long maxPageBytes;
  private volatile long largestSlot;

  @Override
  public int count() {
    return SIZES.length;
  }

  @Override
  public long stride(int sizeClass) {
    return SIZES[sizeClass];
  }

  @Override
  public long usable(int sizeClass) {
    return SIZES[sizeClass];
  }

  @Override
  public byte[] table() {
    return table;
  }

  @Override
  public int classOf(long size, long alignment) {
    if (size > largestSlot || alignment > Run.CELL) {
      return NONE;
    } else if (size > TABLE_LIMIT) {
      // The doubling, and then the quarter of it.
      int log = 63 - Long.numberOfLeadingZeros(size - 1);
      int doublings = log - Integer.numberOfTrailingZeros(TABLE_LIMIT);
      return LAST_IN_TABLE + 1 + 4 * doublings + (int) ((size - 1) >> (log - 2) & 3);
    }
    int sizeClass = table[SizeClasses.indexOf(Alignments.up(Math.max(size, 1), alignment))];
    return (SIZES[sizeClass] & (alignment - 1)) == 0 ? sizeClass : NONE;
  }

  @Override
  public boolean offersRanges() {
    return true;
  }

  @Override
  public long alignment() {
    return Alignments.GRANULE;
  }

  @Override
  public long pageAlignment(boolean shared) {
    return shared && maxPageBytes >= USUAL_MAX_PAGE ? SHARED_UNIT : Run.CELL;
  }

  // Rare classes strand little, and busy ones need few pages.
  @Override
  public long pageBytes(int sizeClass, long ownedBytes, boolean shared) {
    if (sizeClass > LAST_IN_TABLE) {
      return SIZES[sizeClass];
    }
    long wanted =
        Math.max(
            Math.min(ownedBytes / GROWTH_DIVISOR, USUAL_MAX_PAGE),
            ownedBytes / LARGE_GROWTH_DIVISOR);
    long unit = pageAlignment(shared);
    long bytes =
        Math.max(
            unit,
            Alignments.down(
                Math.min(wanted, Math.min(maxPageBytes / 2, (long) MOST_SLOTS * SIZES[sizeClass])),
                unit));
    while (!hasShortTail(sizeClass, bytes)) {
      bytes += unit;
    }
    return bytes;
  }

  @Override
  public long pageBytesWithin(int sizeClass, long room) {
    long bytes = Alignments.down(room, Run.CELL);
    while (bytes >= SIZES[sizeClass] && !hasShortTail(sizeClass, bytes)) {
      bytes -= Run.CELL;
    }
    return bytes >= SIZES[sizeClass] ? bytes : 0;
  }

  private static boolean hasShortTail(int sizeClass, long bytes) {
    return bytes % SIZES[sizeClass] <= bytes / TAIL_DIVISOR;
  }

  @Override
  public long keptBytes(HeapConfig config) {
    return 0;
  }

  @Override
  public void configure(HeapConfig config, long capacity) {
    maxPageBytes = Math.min(config.chunkSize() / 2, capacity / MIN_PAGES_PER_HEAP);
    largestSlot =
        config.minAllocSize() > TABLE_LIMIT
            ? 0
            : Math.max(
                TABLE_LIMIT,
                Long.highestOneBit(
                    Math.min(
                        Math.min(LARGEST, config.chunkSize()), capacity / MIN_PAGES_PER_HEAP)));
    int index = 0;
    for (int sizeClass = 1; sizeClass <= LAST_IN_TABLE; sizeClass++) {
      if (SIZES[sizeClass] >= config.minAllocSize()) {
        int end = SizeClasses.indexOf(SIZES[sizeClass]) + 1;
        Arrays.fill(
            table,
            index,
            end,
            (byte) (pageBytes(sizeClass, 0, false) <= maxPageBytes ? sizeClass : NONE));
        index = end;
      }
    }
    Arrays.fill(table, index, table.length, (byte) NONE);
  }
}
