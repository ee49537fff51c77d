package dev.heapsmith.core.sync;

import com.google.common.reflect.Reflection;
import java.lang.foreign.MemorySegment;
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
  private static final MethodHandle APPLY =
      find(
          LongBinaryOperator.class,
          "applyAsLong",
          MethodType.methodType(long.class, long.class, long.class));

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
    target = APPLY.bindTo(function);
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

  /** The same for a function that finds memory. */
  public static final class Lookup {
    private static final MethodHandle FIND =
        find(
            Finder.class,
            "find",
            MethodType.methodType(MemorySegment.class, long.class, long.class, long.class));

    /** Finds some bytes at an offset in a block. */
    public interface Finder {
      MemorySegment find(long address, long offset, long bytes);
    }

    private final MethodHandle target;

    public Lookup(Finder finder) {
      target = FIND.bindTo(finder);
    }

    public MemorySegment apply(long address, long offset, long bytes) {
      try {
        return (MemorySegment) target.invokeExact(address, offset, bytes);
      } catch (Throwable e) {
        throw Failures.rethrow(e);
      }
    }
  }

  private static MethodHandle find(Class<?> type, String name, MethodType signature) {
    try {
      return MethodHandles.lookup().findVirtual(type, name, signature);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }
}
