package dev.heapsmith;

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
}
