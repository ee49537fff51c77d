package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.core.sync.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout.PathElement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.invoke.MethodHandle;

/** Calls that tell why they fail. Apart from {@link Posix}, so that it is linked at first use. */
@SuppressWarnings("restricted")
final class Errno {
  private static final StructLayout STATE = Linker.Option.captureStateLayout();
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
              Linker.Option.captureCallState("errno"));

  private Errno() {}

  /** Returns a function's result, or the negative of {@code errno} in place of -1. */
  static long call(MemorySegment function, long a, long b, long c) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(STATE);
      long result = (long) CALL.invokeExact(function, state, a, b, c);
      return result != -1
          ? result
          : -state.get(JAVA_INT, STATE.byteOffset(PathElement.groupElement("errno")));
    } catch (Throwable failure) {
      throw Failures.rethrow(failure);
    }
  }
}
