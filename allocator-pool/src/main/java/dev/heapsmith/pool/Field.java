package dev.heapsmith.pool;

import dev.heapsmith.BlockAccess;
import java.lang.foreign.ValueLayout;

/**
 * Reads and writes one component of an {@link ObjectPool}'s objects, without making a record. Get
 * one from the pool, and keep it.
 */
public abstract sealed class Field {
  final ObjectPool<?> pool;
  final BlockAccess blocks;
  final RecordCodecs.Member member;
  final long offset;

  private Field(ObjectPool<?> pool, RecordCodecs.Member member) {
    this.pool = pool;
    this.blocks = pool.blocks();
    this.member = member;
    this.offset = member.offset();
  }

  /**
   * Returns the field of one element of an array. This one must be for a path like {@code
   * samples[]} or {@code points[].x}, and by itself reaches the first element.
   */
  public abstract Field at(int index);

  /**
   * A component that is no primitive.
   *
   * @param <V> its type
   */
  public static final class Of<V> extends Field {
    private final Accessor accessor;
    private final Class<V> type;
    private final long bytes;

    Of(ObjectPool<?> pool, RecordCodecs.Member member, Class<V> type) {
      super(pool, member);
      this.accessor = member.accessor().get();
      this.type = type;
      this.bytes = member.codec().layout().byteSize();
    }

    @Override
    public Of<V> at(int index) {
      return new Of<>(pool, member.element(index), type);
    }

    /** Reads the component. */
    public V get(long reference) {
      return type.cast(pool.read(reference, accessor, offset, bytes));
    }

    /** Writes the component, wholly or not at all. */
    public void set(long reference, V value) {
      accessor.check(value);
      pool.write(reference, accessor, offset, bytes, value);
    }
  }

  /** A {@code boolean} component. */
  public static final class OfBoolean extends Field {
    OfBoolean(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfBoolean at(int index) {
      return new OfBoolean(pool, member.element(index));
    }

    /** Reads the component. */
    public boolean get(long reference) {
      return blocks.get(ValueLayout.JAVA_BOOLEAN, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, boolean value) {
      blocks.set(ValueLayout.JAVA_BOOLEAN, reference, offset, value);
    }
  }

  /** A {@code byte} component. */
  public static final class OfByte extends Field {
    OfByte(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfByte at(int index) {
      return new OfByte(pool, member.element(index));
    }

    /** Reads the component. */
    public byte get(long reference) {
      return blocks.get(ValueLayout.JAVA_BYTE, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, byte value) {
      blocks.set(ValueLayout.JAVA_BYTE, reference, offset, value);
    }
  }

  /** A {@code char} component. */
  public static final class OfChar extends Field {
    OfChar(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfChar at(int index) {
      return new OfChar(pool, member.element(index));
    }

    /** Reads the component. */
    public char get(long reference) {
      return blocks.get(ValueLayout.JAVA_CHAR_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, char value) {
      blocks.set(ValueLayout.JAVA_CHAR_UNALIGNED, reference, offset, value);
    }
  }

  /** A {@code short} component. */
  public static final class OfShort extends Field {
    OfShort(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfShort at(int index) {
      return new OfShort(pool, member.element(index));
    }

    /** Reads the component. */
    public short get(long reference) {
      return blocks.get(ValueLayout.JAVA_SHORT_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, short value) {
      blocks.set(ValueLayout.JAVA_SHORT_UNALIGNED, reference, offset, value);
    }
  }

  /** An {@code int} component. */
  public static final class OfInt extends Field {

    OfInt(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfInt at(int index) {
      return new OfInt(pool, member.element(index));
    }

    /** Reads the component. */
    public int get(long reference) {
      return blocks.get(ValueLayout.JAVA_INT_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, int value) {
      blocks.set(ValueLayout.JAVA_INT_UNALIGNED, reference, offset, value);
    }

    /** Reads the component, and sees all that its writer did before a release. */
    public int getAcquire(long reference) {
      return blocks.getAcquire(ValueLayout.JAVA_INT, reference, offset);
    }

    /** Writes the component, after all that this thread has done so far. */
    public void setRelease(long reference, int value) {
      blocks.setRelease(ValueLayout.JAVA_INT, reference, offset, value);
    }

    /** Writes the component if it has the expected value, atomically. Returns whether it had. */
    public boolean compareAndSet(long reference, int expected, int value) {
      return blocks.compareAndSet(ValueLayout.JAVA_INT, reference, offset, expected, value);
    }

    /** Adds to the component atomically, and returns its value from before. */
    public int getAndAdd(long reference, int delta) {
      return blocks.getAndAdd(ValueLayout.JAVA_INT, reference, offset, delta);
    }
  }

  /** A {@code long} component. */
  public static final class OfLong extends Field {

    OfLong(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfLong at(int index) {
      return new OfLong(pool, member.element(index));
    }

    /** Reads the component. */
    public long get(long reference) {
      return blocks.get(ValueLayout.JAVA_LONG_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, long value) {
      blocks.set(ValueLayout.JAVA_LONG_UNALIGNED, reference, offset, value);
    }

    /** Reads the component, and sees all that its writer did before a release. */
    public long getAcquire(long reference) {
      return blocks.getAcquire(ValueLayout.JAVA_LONG, reference, offset);
    }

    /** Writes the component, after all that this thread has done so far. */
    public void setRelease(long reference, long value) {
      blocks.setRelease(ValueLayout.JAVA_LONG, reference, offset, value);
    }

    /** Writes the component if it has the expected value, atomically. Returns whether it had. */
    public boolean compareAndSet(long reference, long expected, long value) {
      return blocks.compareAndSet(ValueLayout.JAVA_LONG, reference, offset, expected, value);
    }

    /** Adds to the component atomically, and returns its value from before. */
    public long getAndAdd(long reference, long delta) {
      return blocks.getAndAdd(ValueLayout.JAVA_LONG, reference, offset, delta);
    }
  }

  /** A {@code float} component. */
  public static final class OfFloat extends Field {
    OfFloat(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfFloat at(int index) {
      return new OfFloat(pool, member.element(index));
    }

    /** Reads the component. */
    public float get(long reference) {
      return blocks.get(ValueLayout.JAVA_FLOAT_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, float value) {
      blocks.set(ValueLayout.JAVA_FLOAT_UNALIGNED, reference, offset, value);
    }
  }

  /** A {@code double} component. */
  public static final class OfDouble extends Field {
    OfDouble(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    @Override
    public OfDouble at(int index) {
      return new OfDouble(pool, member.element(index));
    }

    /** Reads the component. */
    public double get(long reference) {
      return blocks.get(ValueLayout.JAVA_DOUBLE_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, double value) {
      blocks.set(ValueLayout.JAVA_DOUBLE_UNALIGNED, reference, offset, value);
    }
  }
}
