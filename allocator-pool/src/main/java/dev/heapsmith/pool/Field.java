package dev.heapsmith.pool;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Reads and writes one component of an {@link ObjectPool}'s objects, without making a record. Get
 * one from the pool, and keep it.
 */
public abstract sealed class Field {
  private final ObjectPool<?> pool;
  private final long offset;

  private Field(ObjectPool<?> pool, RecordCodecs.Member member) {
    this.pool = pool;
    this.offset = member.offset();
  }

  final MemorySegment memory(long reference) {
    return pool.memoryAround(reference);
  }

  final long offset(MemorySegment memory, long reference) {
    return reference - memory.address() + offset;
  }

  /**
   * An enum, string or record component.
   *
   * @param <V> its type
   */
  public static final class Of<V> extends Field {
    private final Accessor accessor;
    private final Class<V> type;

    Of(ObjectPool<?> pool, RecordCodecs.Member member, Class<V> type) {
      super(pool, member);
      this.accessor = member.accessor().get();
      this.type = type;
    }

    /** Reads the component. */
    public V get(long reference) {
      MemorySegment memory = memory(reference);
      return type.cast(accessor.read(memory, offset(memory, reference)));
    }

    /** Writes the component, wholly or not at all. */
    public void set(long reference, V value) {
      MemorySegment memory = memory(reference);
      accessor.check(value);
      accessor.write(memory, offset(memory, reference), value);
    }
  }

  /** A {@code boolean} component. */
  public static final class OfBoolean extends Field {
    OfBoolean(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public boolean get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_BOOLEAN, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, boolean value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_BOOLEAN, offset(memory, reference), value);
    }
  }

  /** A {@code byte} component. */
  public static final class OfByte extends Field {
    OfByte(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public byte get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_BYTE, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, byte value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_BYTE, offset(memory, reference), value);
    }
  }

  /** A {@code char} component. */
  public static final class OfChar extends Field {
    OfChar(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public char get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_CHAR_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, char value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_CHAR_UNALIGNED, offset(memory, reference), value);
    }
  }

  /** A {@code short} component. */
  public static final class OfShort extends Field {
    OfShort(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public short get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_SHORT_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, short value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_SHORT_UNALIGNED, offset(memory, reference), value);
    }
  }

  /** An {@code int} component. */
  public static final class OfInt extends Field {
    OfInt(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public int get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_INT_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, int value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_INT_UNALIGNED, offset(memory, reference), value);
    }
  }

  /** A {@code long} component. */
  public static final class OfLong extends Field {
    OfLong(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public long get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_LONG_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, long value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_LONG_UNALIGNED, offset(memory, reference), value);
    }
  }

  /** A {@code float} component. */
  public static final class OfFloat extends Field {
    OfFloat(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public float get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_FLOAT_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, float value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_FLOAT_UNALIGNED, offset(memory, reference), value);
    }
  }

  /** A {@code double} component. */
  public static final class OfDouble extends Field {
    OfDouble(ObjectPool<?> pool, RecordCodecs.Member member) {
      super(pool, member);
    }

    /** Reads the component. */
    public double get(long reference) {
      MemorySegment memory = memory(reference);
      return memory.get(ValueLayout.JAVA_DOUBLE_UNALIGNED, offset(memory, reference));
    }

    /** Writes the component. */
    public void set(long reference, double value) {
      MemorySegment memory = memory(reference);
      memory.set(ValueLayout.JAVA_DOUBLE_UNALIGNED, offset(memory, reference), value);
    }
  }
}
