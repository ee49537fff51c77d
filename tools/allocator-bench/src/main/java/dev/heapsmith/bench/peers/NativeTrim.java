package dev.heapsmith.bench.peers;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BOOLEAN;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import org.jspecify.annotations.Nullable;

/** The call by which each C allocator gives its unused memory back. */
@SuppressWarnings("restricted")
final class NativeTrim {
  /** jemalloc reads the index 4096 as all arenas. */
  private static final String PURGE_ALL_ARENAS = "arena.4096.purge";

  private NativeTrim() {}

  static void glibc(SymbolLookup library) {
    call(library, "malloc_trim", FunctionDescriptor.of(JAVA_INT, JAVA_LONG), 0L);
  }

  static void mimalloc(SymbolLookup library) {
    call(library, "mi_collect", FunctionDescriptor.ofVoid(JAVA_BOOLEAN), true);
  }

  static void jemalloc(SymbolLookup library) {
    mallctl(library, "thread.tcache.flush");
    mallctl(library, PURGE_ALL_ARENAS);
  }

  private static void mallctl(SymbolLookup library, String command) {
    FunctionDescriptor type =
        FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    try (Arena arena = Arena.ofConfined()) {
      Object error = call(library, "mallctl", type, arena.allocateFrom(command), 0L, 0L, 0L, 0L);
      checkState(error instanceof Integer code && code == 0, "%s gave error %s", command, error);
    }
  }

  private static @Nullable Object call(
      SymbolLookup library, String function, FunctionDescriptor type, Object... arguments) {
    try {
      return Linker.nativeLinker()
          .downcallHandle(library.findOrThrow(function), type)
          .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(function + " has failed", e);
    }
  }
}
