package dev.heapsmith.pool.page;

import dev.heapsmith.core.block.Usage;
import java.util.Arrays;

/**
 * A cache's stacks of free slots, one for each size class in use. They share one array, so that a
 * fast path reaches any of them with one load. A stack that deepens moves to the array's free end.
 *
 * <pre>
 * array[class]             countdown: 24 | index of the top: 20 | room left: 14 | table of the marks: 6
 * array[bottom]            EMPTY, the top of an empty stack
 * array[bottom + 1 ...]    addresses, oldest first; inverted if their page is not flat
 * </pre>
 *
 * <p>So one addition pops a slot and counts the allocation, and one test of a sign finds an empty
 * stack, a page that is not flat, and a block that the profiler wants. The stacks hold addresses
 * and not pages, because storing a reference costs a collector's write barrier.
 */
final class Stacks {
  /** Deeper stacks gain nothing. With all that they have outgrown, 127 of these fit the index. */
  static final int MAX_DEPTH = 4096;

  static final long MAX_GRANT = 1 << 22;
  private static final long EMPTY = -1;

  private static final int TOP_SHIFT = 20;
  private static final long ROOM = 1 << 6;
  private static final long TOP = 1 << TOP_SHIFT;
  private static final int COUNTDOWN_SHIFT = 40;
  private static final long PUSH = TOP - ROOM;
  static final long ALLOCATION = (1L << COUNTDOWN_SHIFT) + PUSH;

  /** The bottom of a stack of no depth, which is both empty and full. The classes lie below it. */
  private static final int NO_STACK = Byte.MAX_VALUE;

  /** An array in which no class has a stack. It is never written. */
  static final long[] NONE = new long[NO_STACK + 1];

  static {
    Arrays.fill(NONE, -1L << COUNTDOWN_SHIFT | NO_STACK * TOP);
    NONE[NO_STACK] = EMPTY;
  }

  private final SizeClasses classes;
  private final int[] bottoms;
  private final int[] depths;

  /** By class: the sum of what its countdown was raised by. */
  private final long[] granted;

  private long[] array = NONE;
  private int end;

  Stacks(SizeClasses classes) {
    this.classes = classes;
    bottoms = new int[classes.count()];
    depths = new int[classes.count()];
    granted = new long[classes.count()];
    clear();
  }

  /** Forgets the stacks and the counts. */
  void clear() {
    array = NONE;
    end = NONE.length;
    Arrays.fill(bottoms, NO_STACK);
    Arrays.fill(depths, 0);
    Arrays.fill(granted, 0);
  }

  static int top(long word) {
    return (int) (word >>> TOP_SHIFT) & ((1 << (COUNTDOWN_SHIFT - TOP_SHIFT)) - 1);
  }

  /** Returns false if the stack is full. */
  static boolean push(long[] array, int sizeClass, long entry) {
    long word = array[sizeClass];
    if ((word & (TOP - ROOM)) == 0) {
      return false;
    }
    array[top(word + PUSH)] = entry;
    array[sizeClass] = word + PUSH;
    return true;
  }

  long[] array() {
    return array;
  }

  /** Returns the index of a stack's oldest entry. */
  int oldest(int sizeClass) {
    return bottoms[sizeClass] + 1;
  }

  int depth(int sizeClass) {
    return depths[sizeClass];
  }

  int count(int sizeClass) {
    return top(array[sizeClass]) - bottoms[sizeClass];
  }

  /** Makes some entries, from an index up, all that a stack holds. */
  void keep(int sizeClass, int from, int count) {
    System.arraycopy(array, from, array, oldest(sizeClass), count);
    array[sizeClass] += (count - count(sizeClass)) * PUSH;
  }

  /** Returns false, and changes nothing, if the Java heap has no room. */
  boolean tryToDeepen(int sizeClass, int depth) {
    int bottom = end;
    int newEnd = bottom + 1 + depth;
    if (newEnd > array.length && !tryToResize(newEnd + newEnd / 2)) {
      return false;
    }
    end = newEnd;
    array[bottom] = EMPTY;
    System.arraycopy(array, oldest(sizeClass), array, bottom + 1, count(sizeClass));
    array[sizeClass] |= Math.max(0, Marks.tableFor(classes.stride(sizeClass)));
    move(sizeClass, bottom, depth);
    return true;
  }

  // A free should not fail for want of a deeper stack.
  private boolean tryToResize(int length) {
    try {
      array = Arrays.copyOf(array, length);
      return true;
    } catch (OutOfMemoryError e) {
      return false;
    }
  }

  private void move(int sizeClass, int bottom, int depth) {
    array[sizeClass] += (bottom - bottoms[sizeClass]) * TOP + (depth - depths[sizeClass]) * ROOM;
    bottoms[sizeClass] = bottom;
    depths[sizeClass] = depth;
  }

  /** Takes every stack's depth away. All are empty. The array shrinks if it was mostly unused. */
  void flatten() {
    if (array == NONE) {
      return;
    } else if (end < array.length / 4) {
      boolean _ = tryToResize(end);
    }
    for (int sizeClass = 1; sizeClass < depths.length; sizeClass++) {
      move(sizeClass, NO_STACK, 0);
    }
    end = NONE.length;
  }

  /** Lets the fast path make some more allocations of a class. */
  void grant(int sizeClass, long allocations) {
    array[sizeClass] += allocations << COUNTDOWN_SHIFT;
    granted[sizeClass] += allocations;
  }

  /**
   * Adds a class's allocations and live blocks to some counts, given the slots taken from its
   * pages. The owner may be on a fast path, so the word is read once.
   */
  void addTo(Usage counts, int sizeClass, long taken) {
    long word = array[sizeClass];
    long live = taken - (top(word) - bottoms[sizeClass]);
    counts.add(
        granted[sizeClass] - (word >> COUNTDOWN_SHIFT) - 1, live, live * classes.usable(sizeClass));
  }
}
