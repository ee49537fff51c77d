package dev.heapsmith.pool;

import dev.heapsmith.BlockAccess;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/**
 * Reads and writes one component of an {@link ObjectPool}'s objects, without making a record. Get
 * one from the pool, and keep it.
 */
public abstract sealed class Field {
  final ObjectPool<?> pool;
  final BlockAccess blocks;
  final long offset;

  private Field(ObjectPool<?> pool, RecordCodecs.Member member) {
    this.pool = pool;
    this.blocks = pool.blocks();
    this.offset = member.offset();
  }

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
    private static final VarHandle INT = ValueLayout.JAVA_INT.varHandle();

    OfInt(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public int get(long reference) {
      return blocks.get(ValueLayout.JAVA_INT_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, int value) {
      blocks.set(ValueLayout.JAVA_INT_UNALIGNED, reference, offset, value);
    }

    /** Writes the component if it has the expected value, atomically. Returns whether it had. */
    public boolean compareAndSet(long reference, int expected, int value) {
      return pool.update(
              reference,
              offset,
              Integer.BYTES,
              expected,
              value,
              (memory, at, from, to) -> INT.compareAndSet(memory, at, (int) from, (int) to) ? 1 : 0)
          != 0;
    }

    /** Adds to the component atomically, and returns its value from before. */
    public int getAndAdd(long reference, int delta) {
      return (int)
          pool.update(
              reference,
              offset,
              Integer.BYTES,
              delta,
              0,
              (memory, at, more, _) -> (int) INT.getAndAdd(memory, at, (int) more));
    }
  }

  /** A {@code long} component. */
  public static final class OfLong extends Field {
    private static final VarHandle LONG = ValueLayout.JAVA_LONG.varHandle();

    OfLong(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public long get(long reference) {
      return blocks.get(ValueLayout.JAVA_LONG_UNALIGNED, reference, offset);
    }

    /** Writes the component. */
    public void set(long reference, long value) {
      blocks.set(ValueLayout.JAVA_LONG_UNALIGNED, reference, offset, value);
    }

    /** Writes the component if it has the expected value, atomically. Returns whether it had. */
    public boolean compareAndSet(long reference, long expected, long value) {
      return pool.update(
              reference,
              offset,
              Long.BYTES,
              expected,
              value,
              (memory, at, from, to) -> LONG.compareAndSet(memory, at, from, to) ? 1 : 0)
          != 0;
    }

    /** Adds to the component atomically, and returns its value from before. */
    public long getAndAdd(long reference, long delta) {
      return pool.update(
          reference,
          offset,
          Long.BYTES,
          delta,
          0,
          (memory, at, more, _) -> (long) LONG.getAndAdd(memory, at, more));
    }
  }

  /** A {@code float} component. */
  public static final class OfFloat extends Field {
    OfFloat(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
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
