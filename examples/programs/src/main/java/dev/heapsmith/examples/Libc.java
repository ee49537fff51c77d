package dev.heapsmith.examples;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandleProxies;

/** Functions of the C library, for the examples that call them. */
@SuppressWarnings("restricted")
final class Libc {
  private static final Linker LINKER = Linker.nativeLinker();

  private Libc() {}

  /** Links a function to an interface with the same parameters. */
  static <F> F function(String name, Class<F> type, FunctionDescriptor descriptor) {
    return MethodHandleProxies.asInterfaceInstance(
        type, LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), descriptor));
  }
}
