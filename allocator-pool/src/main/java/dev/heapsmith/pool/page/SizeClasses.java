package dev.heapsmith.pool.page;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;

/** The sizes of a heap's slots and pages. Classes count from 1. */
public interface SizeClasses {
  /** The class of a request that no slot serves. */
  int NONE = 0;

  /** The largest request that {@link #table} covers. */
  int TABLE_LIMIT = 32 * 1024;

  static int indexOf(long size) {
    return ((int) size + 15) >>> 4;
  }

  /** Returns the number of classes, {@link #NONE} included. */
  int count();

  /** Returns the bytes from one slot to the next. */
  long stride(int sizeClass);

  /** Returns the bytes of a slot that its holder may use. */
  long usable(int sizeClass);

  /**
   * Returns the classes by {@link #indexOf} a size. It is one array for good, which a racy reader
   * may use.
   */
  byte[] table();

  int classOf(long size, long alignment);

  /** Tells whether requests of no class get a range. If not, they are too large. */
  boolean offersRanges();

  /** Returns the alignment of every slot. */
  long alignment();

  /**
   * Returns the alignment of a page. {@code shared} says whether its neighbour may be another
   * thread's.
   */
  long pageAlignment(boolean shared);

  /** Returns the size of the next page, for an owner that has some bytes of the class. */
  long pageBytes(int sizeClass, long ownedBytes, boolean shared);

  /** Returns the largest page in some bytes, or 0. */
  long pageBytesWithin(int sizeClass, long bytes);

  /**
   * Returns the bytes that a configuration wants taken up front and kept, or throws {@link
   * HeapConfigException}.
   */
  long keptBytes(HeapConfig config);

  /** Suits the classes to a heap that may hold {@code capacity} bytes. */
  default void configure(HeapConfig config, long capacity) {}
}
