package dev.heapsmith.pool;

import dev.heapsmith.core.sync.Failures;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import org.jspecify.annotations.Nullable;

/** The class that {@link Accessor#of} copies for each codec. It is never used under this name. */
final class AccessorTemplate extends Accessor {
  private static final Codec CODEC = classData();

  private static Codec classData() {
    try {
      return MethodHandles.classData(
          MethodHandles.lookup(), ConstantDescs.DEFAULT_NAME, Codec.class);
    } catch (IllegalAccessException e) {
      throw Failures.rethrow(e);
    }
  }

  @Override
  void check(@Nullable Object value) {
    try {
      CODEC.check().invokeExact(value);
    } catch (Throwable e) {
      throw Failures.rethrow(e);
    }
  }

  @Override
  void write(MemorySegment segment, long offset, Object value) {
    try {
      CODEC.write().invokeExact(segment, offset, value);
    } catch (Throwable e) {
      throw Failures.rethrow(e);
    }
  }

  @Override
  Object read(MemorySegment segment, long offset) {
    try {
      return (Object) CODEC.read().invokeExact(segment, offset);
    } catch (Throwable e) {
      throw Failures.rethrow(e);
    }
  }
}
