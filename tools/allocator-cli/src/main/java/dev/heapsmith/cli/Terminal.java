package dev.heapsmith.cli;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.util.Optional;
import java.util.function.IntUnaryOperator;

/** {@link System#console} speaks for standard input and output; progress goes to neither. */
final class Terminal {
  private static final int STANDARD_ERROR = 2;

  private Terminal() {}

  @SuppressWarnings("restricted")
  static boolean isStandardError() {
    Linker linker = Linker.nativeLinker();
    Optional<MethodHandle> isatty =
        linker
            .defaultLookup()
            .find("isatty")
            .map(
                function ->
                    linker.downcallHandle(function, FunctionDescriptor.of(JAVA_INT, JAVA_INT)));
    return isatty.isPresent()
        && MethodHandleProxies.asInterfaceInstance(IntUnaryOperator.class, isatty.get())
                .applyAsInt(STANDARD_ERROR)
            == 1;
  }
}
