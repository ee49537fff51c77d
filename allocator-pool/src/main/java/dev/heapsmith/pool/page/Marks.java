package dev.heapsmith.pool.page;

import dev.heapsmith.core.source.Tables;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What a slot's mark says, and what a cell's two words say. The marks are the truth about slots.
 *
 * <pre>
 * HEAP     usable bytes: 24 | table of the marks: 8 | the heap's id: 32
 * OWNER    size class: 24   | table of the marks: 8 | the cache's id: 32
 * </pre>
 */
final class Marks {
  static final int FREE = 0;

  /** Freed by another thread than the page's owner, who has yet to collect it. */
  static final int REMOTE = 1;

  /** Live, and known to the profiler or to an arena. The fast paths pass it over. */
  static final int WATCHED = 2;

  static final int HEAP = 0;
  static final int OWNER = 1;
  static final long MAX_USABLE = (1 << 24) - 1;

  private static final AtomicInteger IDS = new AtomicInteger(1);

  private Marks() {}

  /** Returns the mark of a live slot: a negative byte. */
  static int live(long address) {
    return (int) address | Byte.MIN_VALUE;
  }

  static boolean isLive(int mark) {
    return mark < 0 || mark == WATCHED;
  }

  /** Returns an id for a heap or a cache. It is odd, and so never that of an unused cell. */
  static int newId() {
    return IDS.getAndAdd(2);
  }

  /** Returns a word of a cell. */
  static long cell(int id, long value, int table) {
    return (value << Byte.SIZE | table) << Integer.SIZE | Integer.toUnsignedLong(id);
  }

  /**
   * Tells whether an address's cell has an id, and a live slot that is not watched starts there.
   */
  static boolean isLiveIn(long cell, int id, long address) {
    return (int) cell == id && Tables.mark(address, tableIn(cell)) == live(address);
  }

  /** The bits above the table stay, as {@link Tables} ignores them. */
  static int tableIn(long cell) {
    return (int) (cell >>> Integer.SIZE);
  }

  static int valueIn(long cell) {
    return (int) (cell >>> (Integer.SIZE + Byte.SIZE));
  }

  /** Returns the table in which no two slots of a stride share a mark; below 0 if there is none. */
  static int tableFor(long stride) {
    return Tables.tableOf(Math.min(Tables.MAX_SHIFT, 63 - Long.numberOfLeadingZeros(stride)));
  }
}
