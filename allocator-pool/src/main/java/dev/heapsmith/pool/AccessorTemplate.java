package dev.heapsmith.pool;

import com.google.common.base.Throwables;
import java.lang.constant.ConstantDescs;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.UndeclaredThrowableException;
import org.jspecify.annotations.Nullable;

/** The class that {@link Accessor#of} copies for each codec. It is never used under this name. */
final class AccessorTemplate extends Accessor {
  private static final Codec CODEC = classData();

  private static Codec classData() {
    try {
      return MethodHandles.classData(
          MethodHandles.lookup(), ConstantDescs.DEFAULT_NAME, Codec.class);
    } catch (IllegalAccessException e) {
      throw unchecked(e);
    }
  }

  @Override
  void check(@Nullable Object value) {
    try {
      CODEC.check().invokeExact(value);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  @Override
  void write(MemorySegment segment, long offset, Object value) {
    try {
      CODEC.write().invokeExact(segment, offset, value);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  @Override
  Object read(MemorySegment segment, long offset) {
    try {
      return (Object) CODEC.read().invokeExact(segment, offset);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static RuntimeException unchecked(Throwable e) {
    Throwables.throwIfUnchecked(e);
    return new UndeclaredThrowableException(e);
  }
}
