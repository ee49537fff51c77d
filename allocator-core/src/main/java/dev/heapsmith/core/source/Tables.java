package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.heapsmith.core.Alignments;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.concurrent.ThreadLocalRandom;

/**
 * The records of slots, found by shifting a slot's address. Six sparse mappings serve every heap.
 * They cover a window of addresses that starts at a random place, far from where the system puts
 * its own mappings, and that widens as heaps need more. Only the pages that are written are
 * resident.
 *
 * <pre>
 * address &gt;&gt;&gt; 12 &lt;&lt; 4    a cell: four ints for each 4 KiB, which say whose slots start there
 * address &gt;&gt;&gt; shift      a mark: one byte for each slot, where 3 &lt;= shift &lt;= 7 suits the slot's size
 * </pre>
 *
 * <p>A mark's 7 low bits can hold what the shift dropped, so one byte proves that a slot starts at
 * exactly an address.
 *
 * <p>Each offset ends with a shift by a constant, which shows the compiler that no check of bounds
 * is needed.
 */
public final class Tables {
  public static final int MIN_SHIFT = 3;
  public static final int MAX_SHIFT = 7;
  public static final int CELL_SHIFT = 12;

  private static final int CELL_TABLE_SHIFT = CELL_SHIFT - 4;

  /**
   * The window widens by multiples of this, for which the tables take a quarter as many addresses.
   */
  private static final long STEP = 64 << 20;

  // Between where Linux puts a program, and where it puts mappings.
  private static final long LOWEST_START = 0x5800_0000_0000L;
  private static final long HIGHEST_START = 0x6800_0000_0000L;
  private static final int PLACES_TRIED = 8;

  static final long START = Posix.AVAILABLE && Posix.LINUX ? chooseStart() : 0;

  /** False without native access, and off Linux. */
  public static final boolean AVAILABLE = START != 0;

  /** It only grows, and after the tables have. So a reader that sees an old value merely misses. */
  private static long width = STEP;

  /** The addresses that one page of the coarsest table describes. */
  static final long SPAN_OF_A_PAGE = Posix.PAGE << CELL_TABLE_SHIFT;

  private static final VarHandle FOUR_MARKS =
      JAVA_INT.withOrder(ByteOrder.LITTLE_ENDIAN).varHandle();

  private Tables() {}

  private static long chooseStart() {
    for (int i = 0; i < PLACES_TRIED; i++) {
      long start =
          Alignments.down(ThreadLocalRandom.current().nextLong(LOWEST_START, HIGHEST_START), STEP);
      if (mapTables(start, STEP, MIN_SHIFT)) {
        return start;
      }
    }
    return 0;
  }

  /** Has the window reach an address. Returns false if the system has no room for the tables. */
  static synchronized boolean widenTo(long end) {
    long more = Alignments.up(end - START, STEP) - width;
    if (more > 0 && mapTables(START + width, more, MIN_SHIFT)) {
      width += more;
    }
    return end - START <= width;
  }

  /** Maps the table of a shift and all the coarser ones for some addresses, or none. */
  private static boolean mapTables(long start, long size, int shift) {
    if (!Posix.mapSparse(start >>> shift, size >>> shift)) {
      return false;
    } else if (shift == CELL_TABLE_SHIFT || mapTables(start, size, shift + 1)) {
      return true;
    }
    Posix.unmap(start >>> shift, size >>> shift);
    return false;
  }

  /** Tells whether the other methods may be given an address. */
  public static boolean covers(long address) {
    return AVAILABLE && Long.compareUnsigned(address - START, width) < 0;
  }

  /** Reads one of the four ints of an address's cell. */
  public static int cell(long address, int index) {
    return Posix.EVERYTHING.get(JAVA_INT_UNALIGNED, cellOffset(address, index));
  }

  public static void setCell(long address, int index, int value) {
    Posix.EVERYTHING.set(JAVA_INT_UNALIGNED, cellOffset(address, index), value);
  }

  private static long cellOffset(long address, int index) {
    return (address >>> CELL_SHIFT << 4) + (long) index * Integer.BYTES;
  }

  /** Returns what the methods on marks take for the table of a shift. Only its low 6 bits count. */
  public static int tableOf(int shift) {
    return shift - MIN_SHIFT;
  }

  private static long markOffset(long address, int table) {
    return address >>> table >>> MIN_SHIFT;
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
  public static void drop(long from, long to) {
    for (int shift = MIN_SHIFT;
        covers(from) && covers(to - 1) && shift <= CELL_TABLE_SHIFT;
        shift++) {
      Posix.drop(
          Alignments.up(from, Posix.PAGE) >>> shift, Alignments.down(to, Posix.PAGE) >>> shift);
    }
  }

  /** Returns the resident bytes that describe a range. */
  static long residentBytes(long from, long to) {
    long bytes = 0;
    for (int shift = MIN_SHIFT; covers(from) && shift <= CELL_TABLE_SHIFT; shift++) {
      bytes += Posix.residentBytes(from >>> shift, to >>> shift);
    }
    return bytes;
  }

  /** Zeroes the marks of the slots from one address to another, both included. */
  public static void clearMarks(long first, long last, int table) {
    long offset = markOffset(first, table);
    Bulk.clear(Posix.EVERYTHING, offset, markOffset(last, table) + 1 - offset);
  }
}
