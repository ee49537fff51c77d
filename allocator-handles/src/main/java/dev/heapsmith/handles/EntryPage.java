package dev.heapsmith.handles;

import static java.util.Objects.requireNonNull;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.jspecify.annotations.Nullable;

/**
 * Two words for each of some handles, which never move.
 *
 * <pre>
 * state    generation: 32 | LIVE | BUSY | kind: 10 | pins: 20
 * place    size: 16 | address: 48      or, in an unused entry, the index of the next such
 * </pre>
 */
final class EntryPage {
  static final int SHIFT = 10;
  static final int SIZE = 1 << SHIFT;
  static final int NONE = -1;

  static final long GENERATION = 1L << 32;
  static final long LIVE = 1L << 31;
  static final long BUSY = 1L << 30;
  static final int KIND_SHIFT = 20;
  static final long PINS = (1L << KIND_SHIFT) - 1;

  private static final int SIZE_SHIFT = 48;

  /** Stands for a size that is too large for the place, and lies in {@link #wideSizes}. */
  private static final long WIDE = 0xFFFF;

  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

  /** A caller stores here directly only where a call could overflow the stack. */
  final long[] words = new long[2 * SIZE];

  private volatile long @Nullable [] wideSizes;

  // Under the lock of the Entries.
  private int firstUnused = NONE;
  private int unused;

  /** Creates entries from an index up, which {@link #linkUnused} then makes available. */
  EntryPage(int generation) {
    for (int index = 0; index < SIZE; index++) {
      words[at(index)] = generation * GENERATION;
    }
  }

  /** Returns where an entry's state lies in the words. Its place follows. */
  static int at(int index) {
    return 2 * (index & (SIZE - 1));
  }

  long state(int index) {
    return (long) WORD.getAcquire(words, at(index));
  }

  void setState(int index, long state) {
    WORD.setRelease(words, at(index), state);
  }

  boolean compareAndSetState(int index, long expected, long state) {
    return WORD.compareAndSet(words, at(index), expected, state);
  }

  long place(int index) {
    return words[at(index) + 1];
  }

  static long addressIn(long place) {
    return place & ((1L << SIZE_SHIFT) - 1);
  }

  long sizeIn(long place, int index) {
    long size = place >>> SIZE_SHIFT;
    return size != WIDE ? size : requireNonNull(wideSizes)[index & (SIZE - 1)];
  }

  static long placeOf(long address, long size) {
    return Math.min(size, WIDE) << SIZE_SHIFT | address;
  }

  /** Returns where a size must be stored besides, by entry; or null if its place holds it. */
  long @Nullable [] wideSizesFor(long size) {
    if (size >= WIDE && wideSizes == null) {
      widen();
    }
    return size >= WIDE ? wideSizes : null;
  }

  private synchronized void widen() {
    if (wideSizes == null) {
      wideSizes = new long[SIZE];
    }
  }

  void setPlace(int index, long address, long size) {
    long[] sizes = wideSizesFor(size);
    if (sizes != null) {
      sizes[index & (SIZE - 1)] = size;
    }
    words[at(index) + 1] = placeOf(address, size);
  }

  /** Lists the entries that are not live, of a page that starts at an index. */
  void linkUnused(int first) {
    for (int index = first + SIZE - 1; index >= first; index--) {
      if ((state(index) & LIVE) == 0) {
        give(index);
      }
    }
  }

  int unused() {
    return unused;
  }

  int take() {
    int index = firstUnused;
    firstUnused = (int) place(index);
    unused--;
    return index;
  }

  void give(int index) {
    words[at(index) + 1] = firstUnused;
    firstUnused = index;
    unused++;
  }

  /** Returns a generation that none of its entries has used, when all are unused. */
  int nextGeneration() {
    long highest = 0;
    for (int index = 0; index < SIZE; index++) {
      highest = Math.max(highest, state(index) >>> Integer.SIZE);
    }
    return (int) highest;
  }
}
