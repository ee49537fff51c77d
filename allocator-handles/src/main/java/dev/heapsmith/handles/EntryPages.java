package dev.heapsmith.handles;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;

/**
 * The layout of the arrays that hold the handles' entries: two words for each, and two more that
 * list the unused ones. An object round the array would put one more load before each access.
 *
 * <pre>
 * state    generation: 32 | LIVE | BUSY | kind: 10 | pins: 20
 * place    size: 16 | address: 48      or, in an unused entry, the index of the next such
 * </pre>
 */
final class EntryPages {
  static final int SHIFT = 10;
  static final int SIZE = 1 << SHIFT;

  static final long GENERATION = 1L << 32;
  static final long LIVE = 1L << 31;
  static final long BUSY = 1L << 30;
  static final int KIND_SHIFT = 20;
  static final long PINS = (1L << KIND_SHIFT) - 1;

  /** In a place, it stands for any size from here up. */
  static final long WIDE = 0xFFFF;

  private static final int SIZE_SHIFT = 48;
  private static final int FIRST_UNUSED = 2 * SIZE;
  private static final int UNUSED_COUNT = FIRST_UNUSED + 1;
  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

  private EntryPages() {}

  /** Creates entries, which {@link #linkUnused} then makes available. */
  static long[] create(int generation) {
    long[] page = new long[UNUSED_COUNT + 1];
    for (int index = 0; index < SIZE; index++) {
      page[at(index)] = generation * GENERATION;
    }
    return page;
  }

  /** Returns where an entry's state lies in its page. Its place follows. */
  static int at(int index) {
    return 2 * (index & (SIZE - 1));
  }

  static long state(long[] page, int index) {
    return (long) WORD.getAcquire(page, at(index));
  }

  static void setState(long[] page, int index, long state) {
    WORD.setRelease(page, at(index), state);
  }

  static boolean compareAndSetState(long[] page, int index, long expected, long state) {
    return WORD.compareAndSet(page, at(index), expected, state);
  }

  static long place(long[] page, int index) {
    return page[at(index) + 1];
  }

  static long placeOf(long address, long size) {
    return Math.min(size, WIDE) << SIZE_SHIFT | address;
  }

  static long addressIn(long place) {
    return place & ((1L << SIZE_SHIFT) - 1);
  }

  static long narrowSizeIn(long place) {
    return place >>> SIZE_SHIFT;
  }

  /** Lists the entries that are not live, of a page that starts at an index. */
  static void linkUnused(long[] page, int first) {
    for (int index = first + SIZE - 1; index >= first; index--) {
      if ((state(page, index) & LIVE) == 0) {
        give(page, index);
      }
    }
  }

  static long unused(long[] page) {
    return page[UNUSED_COUNT];
  }

  static int take(long[] page) {
    int index = (int) page[FIRST_UNUSED];
    page[FIRST_UNUSED] = place(page, index);
    page[UNUSED_COUNT]--;
    return index;
  }

  static void give(long[] page, int index) {
    page[at(index) + 1] = page[FIRST_UNUSED];
    page[FIRST_UNUSED] = index;
    page[UNUSED_COUNT]++;
  }

  /** Returns a generation that no entry of a page has used, when all are unused. */
  static int nextGeneration(long[] page) {
    long highest = 0;
    for (int index = 0; index < SIZE; index++) {
      highest = Math.max(highest, state(page, index) >>> Integer.SIZE);
    }
    return (int) highest;
  }
}
