package dev.heapsmith.pool.page;

import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.source.Tables;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Where a page's slots lie, and their marks. The marks of a <em>flat</em> page lie in the {@link
 * Tables}, and those of any other in an array here.
 *
 * <p>This is all that a fast path reads of a page. As a superclass its fields come first, on a
 * cache line or two that the owner's bookkeeping does not write.
 */
abstract class SlotGrid extends Run {
  /** Keeps the marks off the cache lines of neighbouring objects, which other threads use. */
  private static final int PADDING = 56;

  private static final VarHandle MARK = MethodHandles.arrayElementVarHandle(byte[].class);

  final MemorySegment memory;
  final int sizeClass;

  final long usable;

  /** Null once the page is dissolved. It changes under the depot's lock. */
  volatile @Nullable PageOwner owner;

  private final int table;
  private final long reciprocal;
  private final byte @Nullable [] marks;

  /** The bytes in which a slot may start; 0 once it is dissolved. */
  private long extent;

  SlotGrid(Run run, int sizeClass, long stride, long usable) {
    super(run.chunk, run.start, run.bytes, stride);
    memory = chunk.memory();
    this.sizeClass = sizeClass;

    this.usable = usable;
    reciprocal = Math.ceilDiv(1L << 32, stride);
    int slots = (int) (bytes / stride);
    extent = (slots - 1) * stride + 1;
    table = Marks.tableFor(stride);
    boolean flat = chunk.mayUseTables(run) && table >= 0 && usable <= Marks.MAX_USABLE;

    marks = flat ? null : new byte[slots + 2 * PADDING];
    // The tables may still hold what an earlier page, of any heap, left at these addresses.
    clearMarks();
  }

  boolean isFlat() {
    return marks == null;
  }

  /** Tells whether a slot of this page could start at an address. */
  boolean covers(long address) {
    return Long.compareUnsigned(address - start, extent) < 0;
  }

  long addressOf(int slot) {
    return start + slot * stride;
  }

  /** Returns the slot of an address that is known to start one. */
  int slotAt(long address) {
    // Exact for multiples of the stride below 2^32, and far cheaper than a division.
    return (int) (((address - start) * reciprocal) >>> 32);
  }

  /**
   * Returns the mark of the slot that starts at any address at all, or else FREE. Whoever was given
   * a block has seen the write that made it live.
   */
  int markAt(long address) {
    return covers(address) && addressOf(slotAt(address)) == address ? mark(address) : Marks.FREE;
  }

  /**
   * Tells whether this page is not flat, and a live slot that is not watched starts at any address
   * at all.
   */
  boolean isLiveInArray(long address) {
    byte[] array = marks;
    int slot = slotAt(address);
    // The padding reads as FREE, so the array's own bounds are the only ones to check.
    int index = PADDING + slot;
    return array != null
        && addressOf(slot) == address
        && index >= 0
        && index < array.length
        && array[index] < 0;
  }

  byte mark(long slotAddress) {
    return marks == null ? Tables.mark(slotAddress, table) : marks[PADDING + slotAt(slotAddress)];
  }

  void setMark(long slotAddress, int mark) {
    if (marks == null) {
      Tables.setMark(slotAddress, table, mark);
    } else {
      marks[PADDING + slotAt(slotAddress)] = (byte) mark;
    }
  }

  boolean compareAndSetMark(long slotAddress, int expected, int mark) {
    return marks == null
        ? Tables.compareAndSetMark(slotAddress, table, expected, mark)
        : MARK.compareAndSet(marks, PADDING + slotAt(slotAddress), (byte) expected, (byte) mark);
  }

  /** Writes one half of the cells in which a slot starts, if this page is flat. */
  void setCells(int half, int id, long value) {
    if (marks == null) {

      long step = Math.max(stride, Run.CELL);
      for (long address = start; covers(address); address += step) {
        Tables.setCell(address, half + 1, Marks.detail(value, table));
        Tables.setCell(address, half, id);
      }
    }
  }

  /** Ends the page. No address then passes for one of its slots, even through a stale reference. */
  void dissolve() {
    owner = null;
    setCells(Marks.HEAP, 0, 0);
    setCells(Marks.OWNER, 0, 0);
    if (marks != null) {
      clearMarks();
    }
    extent = 0;
  }

  private void clearMarks() {
    if (marks == null) {
      Tables.clearMarks(start, start + extent - 1, table);
    } else {
      Arrays.fill(marks, (byte) Marks.FREE);
    }
  }
}
