package dev.heapsmith.pool.page;

import dev.heapsmith.core.source.Tables;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What a slot's mark says, and what a cell's four ints say. The marks are the truth about slots.
 *
 * <pre>
 * HEAP      the heap's id      HEAP + 1     usable bytes: 24 | table of the marks: 8
 * OWNER     the cache's id     OWNER + 1    size class: 24   | table of the marks: 8
 * </pre>
 */
final class Marks {
  static final int FREE = 0;

  /** Freed by another thread than the page's owner, who has yet to collect it. */
  static final int REMOTE = 1;

  /** Live, and known to the profiler or to an arena. The fast paths pass it over. */
  static final int TRACKED = 2;

  static final int HEAP = 0;
  static final int OWNER = 2;
  static final long MAX_USABLE = (1 << 24) - 1;

  private static final AtomicInteger IDS = new AtomicInteger(1);

  private Marks() {}

  /** Returns the mark of a live slot: a negative byte. */
  static int live(long address) {
    return (int) address | Byte.MIN_VALUE;
  }

  static boolean isLive(int mark) {
    return mark < 0 || mark == TRACKED;
  }

  /** Returns an id for a heap or a cache. It is odd, and so never that of an unused cell. */
  static int newId() {
    return IDS.getAndAdd(2);
  }

  /** Returns the int that follows an id in a cell. It also serves as the table. */
  static int detail(long value, int table) {
    return (int) value << Byte.SIZE | table;
  }

  static int valueIn(int detail) {
    return detail >>> Byte.SIZE;
  }

  /** Returns the table in which no two slots of a stride share a mark; below 0 if there is none. */
  static int tableFor(long stride) {
    return Tables.tableOf(Math.min(Tables.MAX_SHIFT, 63 - Long.numberOfLeadingZeros(stride)));
  }
}
