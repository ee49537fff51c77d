package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * The records of slots, found by shifting a slot's address. Six sparse mappings serve every heap,
 * and cover the aligned 4 TiB of addresses in which the system puts new mappings. Only the pages
 * that are written are resident.
 *
 * <pre>
 * base + (address &gt;&gt;&gt; 12 &lt;&lt; 4)    a cell: four ints for each 4 KiB, which say whose slots start there
 * base + (address &gt;&gt;&gt; shift)      a mark: one byte for each slot, where 3 &lt;= shift &lt;= 7 suits the slot's size
 * </pre>
 *
 * <p>A mark's 7 low bits can hold what the shift dropped, so one byte proves that a slot starts at
 * exactly an address.
 *
 * <p>The base is 0, which costs no instruction, unless those places are taken, as by another copy
 * of this class. Each offset ends with a shift by a constant, which shows the compiler that no
 * check of bounds is needed.
 */
public final class Tables {
  public static final int MIN_SHIFT = 3;
  public static final int MAX_SHIFT = 7;
  public static final int CELL_SHIFT = 12;

  private static final int WINDOW_SHIFT = 42;
  private static final int CELL_TABLE_SHIFT = CELL_SHIFT - 4;
  private static final long BASE_STEP = 1L << 37;
  private static final int BASES = 512;
  private static final long NO_BASE = -1;

  private static final long WINDOW =
      Posix.AVAILABLE && Posix.LINUX ? Posix.nextMapping() >>> WINDOW_SHIFT : 0;
  private static final long BASE = WINDOW == 0 ? NO_BASE : firstFreeBase();

  /** False without native access, off Linux, and under a limit on address space. */
  public static final boolean AVAILABLE = BASE != NO_BASE;

  /** The addresses that one page of the coarsest table describes. */
  static final long SPAN_OF_A_PAGE = Posix.PAGE << CELL_TABLE_SHIFT;

  private static final VarHandle FOUR_MARKS =
      JAVA_INT.withOrder(ByteOrder.LITTLE_ENDIAN).varHandle();

  private Tables() {}

  private static long firstFreeBase() {
    for (long base = 0; base < BASES * BASE_STEP; base += BASE_STEP) {
      if (mapTables(base, MIN_SHIFT)) {
        return base;
      }
    }
    return NO_BASE;
  }

  /** Maps the table of a shift and all the coarser ones, or none. */
  private static boolean mapTables(long base, int shift) {
    long start = base + (WINDOW << (WINDOW_SHIFT - shift));
    long size = 1L << (WINDOW_SHIFT - shift);
    if (!Posix.mapSparse(start, size)) {
      return false;
    } else if (shift == CELL_TABLE_SHIFT || mapTables(base, shift + 1)) {
      return true;
    }
    Posix.unmap(start, size);
    return false;
  }

  /** Tells whether the other methods may be given an address. */
  public static boolean covers(long address) {
    return AVAILABLE && address >>> WINDOW_SHIFT == WINDOW;
  }

  /** Reads one of the four ints of an address's cell. */
  public static int cell(long address, int index) {
    return Posix.EVERYTHING.get(JAVA_INT_UNALIGNED, cellOffset(address, index));
  }

  public static void setCell(long address, int index, int value) {
    Posix.EVERYTHING.set(JAVA_INT_UNALIGNED, cellOffset(address, index), value);
  }

  private static long cellOffset(long address, int index) {
    return BASE + (address >>> CELL_SHIFT << 4) + (long) index * Integer.BYTES;
  }

  /** Returns what the methods on marks take for the table of a shift. Only its low 6 bits count. */
  public static int tableOf(int shift) {
    return shift - MIN_SHIFT;
  }

  private static long markOffset(long address, int table) {
    return BASE + (address >>> table >>> MIN_SHIFT);
  }

  public static byte mark(long address, int table) {
    return Posix.EVERYTHING.get(JAVA_BYTE, markOffset(address, table));
  }

  public static void setMark(long address, int table, int mark) {
    Posix.EVERYTHING.set(JAVA_BYTE, markOffset(address, table), (byte) mark);
  }

  public static boolean compareAndSetMark(long address, int table, int expected, int mark) {
    long offset = markOffset(address, table);
    int position = (int) (offset & 3) * Byte.SIZE;
    while (true) {
      int four = (int) FOUR_MARKS.getVolatile(Posix.EVERYTHING, offset & -4);
      if ((byte) (four >> position) != expected) {
        return false;
      } else if (FOUR_MARKS.compareAndSet(
          Posix.EVERYTHING, offset & -4, four, four ^ (((expected ^ mark) & 0xFF) << position))) {
        return true;
      }
    }
  }

  /** Gives back the pages that describe nothing but a range in which no slot is left. */
  static void drop(long from, long to) {
    long first = Math.max(from, WINDOW << WINDOW_SHIFT);
    long last = Math.min(to, (WINDOW + 1) << WINDOW_SHIFT) - 1;
    for (int shift = MIN_SHIFT; AVAILABLE && first < last && shift <= CELL_TABLE_SHIFT; shift++) {
      Posix.drop(markOffset(first, tableOf(shift)), markOffset(last, tableOf(shift)) + 1);
    }
  }

  /** Zeroes the marks of the slots from one address to another, both included. */
  public static void clearMarks(long first, long last, int table) {
    long offset = markOffset(first, table);
    Bulk.clear(Posix.EVERYTHING, offset, markOffset(last, table) + 1 - offset);
  }
}
