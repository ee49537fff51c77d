package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.core.Alignments;
import java.lang.foreign.MemorySegment;

/** Fills and copies. They go in pieces, because the JVM reaches no safepoint inside one. */
public final class Bulk {
  private static final long PIECE = 256 * 1024;

  /** The JVM copies with wide, masked stores, but fills a word at a time. */
  private static final byte[] ZEROS = new byte[4096];

  private Bulk() {}

  /** Zeroes part of a segment. */
  @SuppressWarnings("MemorySegmentReferenceEquality")
  public static void clear(MemorySegment memory, long offset, long size) {
    if (memory == Posix.EVERYTHING && size <= PIECE) {
      // C's routine mispredicts fewer branches than the JVM's, but cannot check a scope.
      Posix.zero(offset, size);
    } else if (size <= ZEROS.length) {
      MemorySegment.copy(ZEROS, 0, memory, JAVA_BYTE, offset, (int) size);
    } else {
      fill(memory.asSlice(offset, size), (byte) 0);
    }
  }

  /** Zeroes part of an {@link AddressSpace}'s chunk, by dropping its whole pages. */
  static void clearLazily(MemorySegment memory, long offset, long size) {
    long start = memory.address() + offset;
    if (Posix.drop(start, start + size)) {
      clear(memory, offset, Alignments.up(start, Posix.PAGE) - start);
      long tail = (start + size) % Posix.PAGE;
      clear(memory, offset + size - tail, tail);
    } else {
      clear(memory, offset, size);
    }
  }

  public static void fill(MemorySegment memory, byte value) {
    for (long done = 0; done < memory.byteSize(); done += PIECE) {
      memory.asSlice(done, Math.min(PIECE, memory.byteSize() - done)).fill(value);
    }
  }

  /** Copies between ranges, which may overlap unless both lie in {@link Posix#EVERYTHING}. */
  @SuppressWarnings("MemorySegmentReferenceEquality")
  public static void copy(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long size) {
    if (from == Posix.EVERYTHING && to == Posix.EVERYTHING && size <= PIECE) {
      Posix.copy(fromOffset, toOffset, size);
      return;
    }
    boolean fromTheEnd = to.address() + toOffset > from.address() + fromOffset;
    for (long done = 0; done < size; done += PIECE) {
      long piece = Math.min(PIECE, size - done);
      long at = fromTheEnd ? size - done - piece : done;
      MemorySegment.copy(from, fromOffset + at, to, toOffset + at, piece);
    }
  }

  /**
   * Copies the first piece of a range to unused pages, drops the old ones, and returns its size.
   * Pages of zeros stay untouched.
   */
  static long moveSomePages(long from, long to, long size) {
    MemorySegment all = Posix.EVERYTHING;
    long piece = Math.min(PIECE, size);
    if (isZero(all.asSlice(from, piece))) {
      clearLazily(all, to, piece);
    } else {
      MemorySegment.copy(all, from, all, to, piece);
    }
    Posix.drop(from, from + piece);
    return piece;
  }

  // Bytes that equal their successors are all alike.
  private static boolean isZero(MemorySegment memory) {
    long last = memory.byteSize() - 1;
    return memory.get(JAVA_BYTE, 0) == 0
        && MemorySegment.mismatch(memory, 0, last, memory, 1, last + 1) < 0;
  }
}
