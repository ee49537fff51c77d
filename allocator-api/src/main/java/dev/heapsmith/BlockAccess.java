package dev.heapsmith;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Checked reads and writes of blocks that are known by a {@code long}: an address, or a handle. */
public interface BlockAccess {
  /** Returns the usable bytes of a live block. */
  long sizeOf(long block);

  /** Reads a {@code boolean} of a live block. */
  boolean get(ValueLayout.OfBoolean layout, long block, long offset);

  /** Writes a {@code boolean} to a live block. */
  void set(ValueLayout.OfBoolean layout, long block, long offset, boolean value);

  /** Reads a {@code byte} of a live block. */
  byte get(ValueLayout.OfByte layout, long block, long offset);

  /** Writes a {@code byte} to a live block. */
  void set(ValueLayout.OfByte layout, long block, long offset, byte value);

  /** Reads a {@code char} of a live block. */
  char get(ValueLayout.OfChar layout, long block, long offset);

  /** Writes a {@code char} to a live block. */
  void set(ValueLayout.OfChar layout, long block, long offset, char value);

  /** Reads a {@code short} of a live block. */
  short get(ValueLayout.OfShort layout, long block, long offset);

  /** Writes a {@code short} to a live block. */
  void set(ValueLayout.OfShort layout, long block, long offset, short value);

  /** Reads a {@code int} of a live block. */
  int get(ValueLayout.OfInt layout, long block, long offset);

  /** Writes a {@code int} to a live block. */
  void set(ValueLayout.OfInt layout, long block, long offset, int value);

  /** Reads a {@code long} of a live block. */
  long get(ValueLayout.OfLong layout, long block, long offset);

  /** Writes a {@code long} to a live block. */
  void set(ValueLayout.OfLong layout, long block, long offset, long value);

  /** Reads a {@code float} of a live block. */
  float get(ValueLayout.OfFloat layout, long block, long offset);

  /** Writes a {@code float} to a live block. */
  void set(ValueLayout.OfFloat layout, long block, long offset, float value);

  /** Reads a {@code double} of a live block. */
  double get(ValueLayout.OfDouble layout, long block, long offset);

  /** Writes a {@code double} to a live block. */
  void set(ValueLayout.OfDouble layout, long block, long offset, double value);

  /**
   * Reads an {@code int}, and sees all that its writer did before a release. The layout is an
   * aligned one.
   */
  int getAcquire(ValueLayout.OfInt layout, long block, long offset);

  /**
   * Writes an {@code int}, after all that this thread has done so far. The layout is an aligned
   * one.
   */
  void setRelease(ValueLayout.OfInt layout, long block, long offset, int value);

  /**
   * Writes an {@code int} if it has the expected value, atomically and with volatile ordering.
   * Returns whether it had.
   */
  boolean compareAndSet(ValueLayout.OfInt layout, long block, long offset, int expected, int value);

  /**
   * Adds to an {@code int} atomically and with volatile ordering, and returns its value from
   * before.
   */
  int getAndAdd(ValueLayout.OfInt layout, long block, long offset, int delta);

  /**
   * Reads a {@code long}, and sees all that its writer did before a release. The layout is an
   * aligned one.
   */
  long getAcquire(ValueLayout.OfLong layout, long block, long offset);

  /**
   * Writes a {@code long}, after all that this thread has done so far. The layout is an aligned
   * one.
   */
  void setRelease(ValueLayout.OfLong layout, long block, long offset, long value);

  /**
   * Writes a {@code long} if it has the expected value, atomically and with volatile ordering.
   * Returns whether it had.
   */
  boolean compareAndSet(
      ValueLayout.OfLong layout, long block, long offset, long expected, long value);

  /**
   * Adds to a {@code long} atomically and with volatile ordering, and returns its value from
   * before.
   */
  long getAndAdd(ValueLayout.OfLong layout, long block, long offset, long delta);

  /** Fills a segment from a live block, starting at {@code offset} in the block. */
  void read(long block, long offset, MemorySegment target);

  /** Copies all of a segment to a live block, starting at {@code offset} in the block. */
  void write(long block, long offset, MemorySegment source);

  /** Fills an array from a live block. For part of one, or another type, pass a segment. */
  default void read(long block, long offset, byte[] target) {
    read(block, offset, MemorySegment.ofArray(target));
  }

  /** Copies an array to a live block. For part of one, or another type, pass a segment. */
  default void write(long block, long offset, byte[] source) {
    write(block, offset, MemorySegment.ofArray(source));
  }
}
