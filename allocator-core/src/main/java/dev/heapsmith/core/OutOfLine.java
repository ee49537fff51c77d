package dev.heapsmith.core;

import com.google.common.base.Throwables;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;

/**
 * A call that the JIT compiler does not inline, at a cost of a nanosecond or two.
 *
 * <p>A method that has swallowed its slow path is too big to be inlined in turn, and then the
 * segment that it returns is garbage. The compiler cannot see through a handle in an instance
 * field.
 */
public final class OutOfLine {
  private static final MethodHandle APPLY = findApply();

  private final MethodHandle target;

  /** Wraps a function. */
  public OutOfLine(LongUnaryOperator function) {
    this((argument, unused) -> function.applyAsLong(argument));
  }

  OutOfLine(LongBinaryOperator function) {
    target = APPLY.bindTo(function);
  }

  /** Calls the function. */
  public long apply(long argument) {
    return apply(argument, 0);
  }

  long apply(long first, long second) {
    try {
      return (long) target.invokeExact(first, second);
    } catch (Throwable e) {
      Throwables.throwIfUnchecked(e);
      throw new AssertionError(e);
    }
  }

  private static MethodHandle findApply() {
    try {
      return MethodHandles.publicLookup()
          .findVirtual(
              LongBinaryOperator.class,
              "applyAsLong",
              MethodType.methodType(long.class, long.class, long.class));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("LongBinaryOperator has changed", e);
    }
  }
}
