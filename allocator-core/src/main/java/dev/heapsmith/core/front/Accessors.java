package dev.heapsmith.core.front;

import dev.heapsmith.BlockAccess;
import dev.heapsmith.core.source.Atomic;
import dev.heapsmith.core.source.Bits;
import java.lang.foreign.ValueLayout;

/** Each typed accessor, for heaps and for handles, over one read and one write of bits. */
public abstract class Accessors implements BlockAccess {
  protected Accessors() {}

  /**
   * Checks an access, and reads as {@link Bits#get} does. {@code bytes} is the layout's size, as a
   * constant.
   */
  protected abstract long getBits(ValueLayout layout, int bytes, long block, long offset);

  /** Checks an access, and writes as {@link Bits#set} does. */
  protected abstract void setBits(
      ValueLayout layout, int bytes, long block, long offset, long bits);

  /** Checks an access, and makes it as {@link Atomic#apply} does. */
  protected abstract long atomically(
      Atomic kind,
      ValueLayout layout,
      int bytes,
      long block,
      long offset,
      long value,
      long expected);

  @Override
  public final boolean get(ValueLayout.OfBoolean layout, long block, long offset) {
    return getBits(layout, 1, block, offset) != 0;
  }

  @Override
  public final void set(ValueLayout.OfBoolean layout, long block, long offset, boolean value) {
    setBits(layout, 1, block, offset, value ? 1 : 0);
  }

  @Override
  public final byte get(ValueLayout.OfByte layout, long block, long offset) {
    return (byte) getBits(layout, Byte.BYTES, block, offset);
  }

  @Override
  public final void set(ValueLayout.OfByte layout, long block, long offset, byte value) {
    setBits(layout, Byte.BYTES, block, offset, value);
  }

  @Override
  public final char get(ValueLayout.OfChar layout, long block, long offset) {
    return (char) getBits(layout, Character.BYTES, block, offset);
  }

  @Override
  public final void set(ValueLayout.OfChar layout, long block, long offset, char value) {
    setBits(layout, Character.BYTES, block, offset, value);
  }

  @Override
  public final short get(ValueLayout.OfShort layout, long block, long offset) {
    return (short) getBits(layout, Short.BYTES, block, offset);
  }

  @Override
  public final void set(ValueLayout.OfShort layout, long block, long offset, short value) {
    setBits(layout, Short.BYTES, block, offset, value);
  }

  @Override
  public final int get(ValueLayout.OfInt layout, long block, long offset) {
    return (int) getBits(layout, Integer.BYTES, block, offset);
  }

  @Override
  public final void set(ValueLayout.OfInt layout, long block, long offset, int value) {
    setBits(layout, Integer.BYTES, block, offset, value);
  }

  @Override
  public final long get(ValueLayout.OfLong layout, long block, long offset) {
    return getBits(layout, Long.BYTES, block, offset);
  }

  @Override
  public final void set(ValueLayout.OfLong layout, long block, long offset, long value) {
    setBits(layout, Long.BYTES, block, offset, value);
  }

  @Override
  public final float get(ValueLayout.OfFloat layout, long block, long offset) {
    return Float.intBitsToFloat((int) getBits(layout, Float.BYTES, block, offset));
  }

  @Override
  public final void set(ValueLayout.OfFloat layout, long block, long offset, float value) {
    setBits(layout, Float.BYTES, block, offset, Float.floatToRawIntBits(value));
  }

  @Override
  public final double get(ValueLayout.OfDouble layout, long block, long offset) {
    return Double.longBitsToDouble(getBits(layout, Double.BYTES, block, offset));
  }

  @Override
  public final void set(ValueLayout.OfDouble layout, long block, long offset, double value) {
    setBits(layout, Double.BYTES, block, offset, Double.doubleToRawLongBits(value));
  }

  @Override
  public final int getAcquire(ValueLayout.OfInt layout, long block, long offset) {
    return (int) atomically(Atomic.GET_ACQUIRE, layout, Integer.BYTES, block, offset, 0, 0);
  }

  @Override
  public final void setRelease(ValueLayout.OfInt layout, long block, long offset, int value) {
    atomically(Atomic.SET_RELEASE, layout, Integer.BYTES, block, offset, value, 0);
  }

  @Override
  public final boolean compareAndSet(
      ValueLayout.OfInt layout, long block, long offset, int expected, int value) {
    return atomically(Atomic.COMPARE_AND_SET, layout, Integer.BYTES, block, offset, value, expected)
        != 0;
  }

  @Override
  public final int getAndAdd(ValueLayout.OfInt layout, long block, long offset, int delta) {
    return (int) atomically(Atomic.GET_AND_ADD, layout, Integer.BYTES, block, offset, delta, 0);
  }

  @Override
  public final long getAcquire(ValueLayout.OfLong layout, long block, long offset) {
    return atomically(Atomic.GET_ACQUIRE, layout, Long.BYTES, block, offset, 0, 0);
  }

  @Override
  public final void setRelease(ValueLayout.OfLong layout, long block, long offset, long value) {
    atomically(Atomic.SET_RELEASE, layout, Long.BYTES, block, offset, value, 0);
  }

  @Override
  public final boolean compareAndSet(
      ValueLayout.OfLong layout, long block, long offset, long expected, long value) {
    return atomically(Atomic.COMPARE_AND_SET, layout, Long.BYTES, block, offset, value, expected)
        != 0;
  }

  @Override
  public final long getAndAdd(ValueLayout.OfLong layout, long block, long offset, long delta) {
    return atomically(Atomic.GET_AND_ADD, layout, Long.BYTES, block, offset, delta, 0);
  }
}
