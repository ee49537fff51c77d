package dev.heapsmith.slab;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.pool.page.PageMap;
import dev.heapsmith.pool.page.SlotPage;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The slot sizes: steps of 16 up to 256, then eight steps to each doubling. */
final class SizeClasses {
  /** The class of a request that goes to TLSF. No cache ever has a slot of it. */
  static final int NONE = 0;

  static final int MAX_SIZE = 32 * 1024;

  private static final int[] SIZES =
      IntStream.iterate(
              0,
              size -> size <= MAX_SIZE,
              size -> size + Math.max(16, Integer.highestOneBit(size) / 8))
          .toArray();

  static final int COUNT = SIZES.length;

  private static final int USUAL_MAX_PAGE = 64 * 1024;

  /** A page may leave this fraction of itself unused at its end. */
  private static final int TAIL_DIVISOR = 16;

  /** A new page adds this fraction to what its owner has of the class. */
  private static final int GROWTH_DIVISOR = 4;

  /** Past the usual size it adds this fraction, so that a huge heap's records stay in a cache. */
  private static final int LARGE_GROWTH_DIVISOR = 32;

  /** A first page is this fraction of the largest. Few pages keep their records in the L1 cache. */
  private static final int FIRST_PAGE_DIVISOR = 64;

  /** A class needs a heap of this many pages, or a page per class would crowd everything out. */
  private static final int MIN_PAGES_PER_HEAP = 128;

  private SizeClasses() {}

  static int size(int sizeClass) {
    return SIZES[sizeClass];
  }

  /** Returns the largest page that suits a heap. */
  static long maxPageBytes(HeapConfig config, long capacity) {
    return Math.min(config.chunkSize() / 2, capacity / MIN_PAGES_PER_HEAP);
  }

  /** Returns a table from {@link #indexOf} a size to its class. */
  static byte[] table(long minSize, long maxPageBytes) {
    byte[] table = new byte[indexOf(MAX_SIZE) + 1];
    int index = 0;
    for (int sizeClass = 1; sizeClass < COUNT; sizeClass++) {
      if (size(sizeClass) >= minSize) {
        int end = indexOf(size(sizeClass)) + 1;
        Arrays.fill(
            table, index, end, (byte) (pageBytes(sizeClass, 0) <= maxPageBytes ? sizeClass : NONE));
        index = end;
      }
    }
    return table;
  }

  static int indexOf(long size) {
    return (int) (size + 15) >>> 4;
  }

  /** Sizes a page so that rare classes strand little, and busy ones need few pages. */
  static long nextPageBytes(int sizeClass, long ownedBytes, long maxPageBytes) {
    long usual =
        Math.min(
            Math.max(ownedBytes / GROWTH_DIVISOR, maxPageBytes / FIRST_PAGE_DIVISOR),
            USUAL_MAX_PAGE);
    long wanted = Math.max(usual, ownedBytes / LARGE_GROWTH_DIVISOR);
    return pageBytes(
        sizeClass,
        Math.min(wanted, Math.min(maxPageBytes / 2, (long) SlotPage.MAX_SLOTS * size(sizeClass))));
  }

  /** Returns the smallest page of at least about {@code wanted} bytes whose tail is short. */
  static long pageBytes(int sizeClass, long wanted) {
    long bytes = Math.max(PageMap.CELL, Alignments.down(wanted, PageMap.CELL));
    while (bytes % size(sizeClass) > bytes / TAIL_DIVISOR) {
      bytes += PageMap.CELL;
    }
    return bytes;
  }
}
