package dev.heapsmith.pool;

import java.lang.foreign.MemoryLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;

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
}
