package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * The records of slots, found by shifting a slot's address. One sparse mapping serves every heap,
 * and covers the aligned 4 TiB of addresses in which the system puts new mappings. Only the pages
 * that are written are resident.
 *
 * <pre>
 * key = the address's low 42 bits, with a 1 above them
 *
 * key &gt;&gt;&gt; 12 &lt;&lt; 4     a cell: four ints for each 4 KiB, which say whose slots start there
 * key &gt;&gt;&gt; shift       a mark: one byte for each slot, where 3 &lt;= shift &lt;= 7 suits the slot's size
 * </pre>
 *
 * <p>The key's top bit keeps these six tables apart. A mark's 7 low bits can hold what the shift
 * dropped, so one byte proves that a slot starts at exactly an address.
 *
 * <p>Each offset is made by shifting left and then right by a constant. That drops the bits above
 * the key, and shows the compiler that no check of bounds is needed.
 */
public final class Tables {
  public static final int MIN_SHIFT = 3;
  public static final int MAX_SHIFT = 7;
  public static final int CELL_SHIFT = 12;

  private static final int WINDOW_SHIFT = 42;
  private static final int CELL_TABLE_SHIFT = CELL_SHIFT - 4;
  private static final int ABOVE_KEY = Long.SIZE - WINDOW_SHIFT - 1;
  private static final int ABOVE_OFFSET = ABOVE_KEY + MIN_SHIFT;
  private static final long BYTES = 1L << (Long.SIZE - ABOVE_OFFSET);
  private static final long BASE = Posix.mapSparse(BYTES);

  /** False without native access, off Linux, and under a limit on address space. */
  public static final boolean AVAILABLE = BASE != 0;

  /** The addresses that one page of the coarsest table describes. */
  static final long SPAN_OF_A_PAGE = Posix.PAGE << CELL_TABLE_SHIFT;

  private static final long WINDOW = AVAILABLE ? Posix.nextMapping() >>> WINDOW_SHIFT : 0;

  /** Sets the key's top bit, if the window's addresses do not have it already. */
  private static final long TOP = (~WINDOW & 1) << WINDOW_SHIFT;

  private static final MemorySegment TABLES = Posix.EVERYTHING.asSlice(BASE, AVAILABLE ? BYTES : 0);
  private static final VarHandle FOUR_MARKS =
      JAVA_INT.withOrder(ByteOrder.LITTLE_ENDIAN).varHandle();

  private Tables() {}

  /** Tells whether the other methods may be given an address. */
  public static boolean covers(long address) {
    return AVAILABLE && address >>> WINDOW_SHIFT == WINDOW;
  }

  /** Reads one of the four ints of an address's cell. */
  public static int cell(long address, int index) {
    return TABLES.get(JAVA_INT_UNALIGNED, cellOffset(address, index));
  }

  public static void setCell(long address, int index, int value) {
    TABLES.set(JAVA_INT_UNALIGNED, cellOffset(address, index), value);
  }

  private static long cellOffset(long address, int index) {
    return ((address | TOP) << ABOVE_KEY >>> (ABOVE_KEY + CELL_SHIFT) << 4)
        + (long) index * Integer.BYTES;
  }

  /** Returns what the methods on marks take for the table of a shift. Only its low 6 bits count. */
  public static int tableOf(int shift) {
    return shift - MIN_SHIFT;
  }

  private static long markOffset(long address, int table) {
    return (address | TOP) << ABOVE_KEY >>> table >>> ABOVE_OFFSET;
  }

  public static byte mark(long address, int table) {
    return TABLES.get(JAVA_BYTE, markOffset(address, table));
  }

  public static void setMark(long address, int table, int mark) {
    TABLES.set(JAVA_BYTE, markOffset(address, table), (byte) mark);
  }

  public static boolean compareAndSetMark(long address, int table, int expected, int mark) {
    long offset = markOffset(address, table);
    int position = (int) (offset & 3) * Byte.SIZE;
    while (true) {
      int four = (int) FOUR_MARKS.getVolatile(TABLES, offset & -4);
      if ((byte) (four >> position) != expected) {
        return false;
      } else if (FOUR_MARKS.compareAndSet(
          TABLES, offset & -4, four, four ^ (((expected ^ mark) & 0xFF) << position))) {
        return true;
      }
    }
  }

  /** Gives back the pages that describe nothing but a range in which no slot is left. */
  static void drop(long from, long to) {
    long first = Math.max(from, WINDOW << WINDOW_SHIFT);
    long last = Math.min(to, (WINDOW + 1) << WINDOW_SHIFT) - 1;
    for (int shift = MIN_SHIFT; AVAILABLE && first < last && shift <= CELL_TABLE_SHIFT; shift++) {
      Posix.drop(
          BASE + markOffset(first, tableOf(shift)), BASE + markOffset(last, tableOf(shift)) + 1);
    }
  }
}
