package dev.heapsmith.core.sync;

import com.google.common.reflect.Reflection;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;

/**
 * A call that the JIT compiler does not inline, at a cost of a nanosecond or two.
 *
 * <p>A method that has swallowed its slow path is too big to be inlined in turn. Then the segment
 * that it returns is garbage, and the layout that it is given is no constant. The compiler cannot
 * see through a handle in an instance field.
 */
public final class OutOfLine {
  private static final MethodHandle APPLY = findApply();

  static {
    // Loading it later would fail just when it is needed: on a full stack or Java heap.
    Reflection.initialize(Failures.class);
  }

  private final MethodHandle target;

  /** Wraps a function. */
  public OutOfLine(LongUnaryOperator function) {
    this((argument, _) -> function.applyAsLong(argument));
  }

  /** Wraps a function of two arguments. */
  public OutOfLine(LongBinaryOperator function) {
    target = handleOf(function);
  }

  /** Returns a handle that calls a function. */
  public static MethodHandle handleOf(LongBinaryOperator function) {
    return APPLY.bindTo(function);
  }

  /** Calls the function. */
  public long apply(long argument) {
    return apply(argument, 0);
  }

  /** Calls a function of two arguments. */
  public long apply(long first, long second) {
    try {
      return (long) target.invokeExact(first, second);
    } catch (Throwable e) {
      throw Failures.rethrow(e);
    }
  }

  private static MethodHandle findApply() {
    MethodType type = MethodType.methodType(long.class, long.class, long.class);
    try {
      return MethodHandles.lookup().findVirtual(LongBinaryOperator.class, "applyAsLong", type);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("applyAsLong", e);
    }
  }
}
