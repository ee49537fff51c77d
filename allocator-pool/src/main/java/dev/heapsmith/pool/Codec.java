package dev.heapsmith.pool;

import com.google.common.base.Throwables;
import dev.heapsmith.Heap;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.lang.reflect.UndeclaredThrowableException;
import org.jspecify.annotations.Nullable;

/**
 * How values of one type V lie in memory. The handles take an offset of any alignment.
 *
 * @param check {@code (V) void}, which throws if {@code write} would not store all of the value
 * @param write {@code (MemorySegment, long, V) void}
 * @param read {@code (MemorySegment, long) V}
 */
record Codec(MemoryLayout layout, MethodHandle check, MethodHandle write, MethodHandle read) {
  Class<?> type() {
    return read.type().returnType();
  }

  /** Retypes the handles for another V. */
  Codec as(Class<?> type) {
    return new Codec(
        layout,
        check.asType(MethodType.methodType(void.class, type)),
        write.asType(write.type().changeParameterType(2, type)),
        read.asType(read.type().changeReturnType(type)));
  }

  /** Checks a value. This and the next two need a codec for {@code Object}. */
  void checkValue(@Nullable Object value) {
    try {
      check.invokeExact(value);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  void writeValue(MemorySegment segment, long offset, Object value) {
    try {
      write.invokeExact(segment, offset, value);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  /** Fills a new block and returns its address. A record's own accessor may throw meanwhile. */
  long writeOrFree(Heap heap, MemorySegment around, long address, Object value) {
    try {
      writeValue(around, address - around.address(), value);
      return address;
    } catch (RuntimeException | Error e) {
      heap.free(address);
      throw e;
    }
  }

  Object readValue(MemorySegment segment, long offset) {
    try {
      return (Object) read.invokeExact(segment, offset);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static RuntimeException unchecked(Throwable e) {
    Throwables.throwIfUnchecked(e);
    return new UndeclaredThrowableException(e);
  }
}
