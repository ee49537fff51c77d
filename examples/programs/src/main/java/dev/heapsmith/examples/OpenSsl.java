package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.NativeAllocator;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * OpenSSL on a heap. It takes an allocator only once, and frees whenever a thread that has used it
 * ends. So the heap and the function pointers last as long as the process.
 */
@SuppressWarnings("restricted")
final class OpenSsl {
  private static final long INIT_NO_ATEXIT = 0x80000;

  private final SymbolLookup library;

  private OpenSsl() {
    String system = System.getProperty("os.name");
    library =
        SymbolLookup.libraryLookup(
            system.startsWith("Mac")
                ? "libcrypto.3.dylib"
                : system.startsWith("Windows") ? "libcrypto-3-x64.dll" : "libcrypto.so.3",
            Arena.global());
  }

  static void run() {
    Heap heap = Heaps.create(HeapConfig.builder("openssl").maxSize(16 << 20).build());
    NativeAllocator allocator = NativeAllocator.of(heap, Arena.global());
    OpenSsl openSsl = new OpenSsl();
    openSsl.startOn(allocator);
    System.out.println("random bytes: " + HexFormat.of().formatHex(openSsl.randomBytes(16)));
    System.out.printf(
        "OpenSSL made %d allocations and %d bad frees%n",
        heap.stats().allocations(), allocator.badFrees());
    openSsl.stopThisThread();
  }

  private void startOn(NativeAllocator allocator) {
    // OpenSSL also passes these functions a file and a line, which they ignore.
    call(
        "CRYPTO_set_mem_functions",
        List.of(ADDRESS, ADDRESS, ADDRESS),
        allocator.malloc(),
        allocator.realloc(),
        allocator.free());
    // Without this option OpenSSL frees in an atexit handler. Java can no longer be called by then,
    // and the JVM aborts. It must come before any call that would start OpenSSL by itself.
    call("OPENSSL_init_crypto", List.of(JAVA_LONG, ADDRESS), INIT_NO_ATEXIT, MemorySegment.NULL);
  }

  private byte[] randomBytes(int count) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(count);
      call("RAND_bytes", List.of(ADDRESS, JAVA_INT), bytes, count);
      return bytes.toArray(JAVA_BYTE);
    }
  }

  /**
   * Frees what OpenSSL keeps for the calling thread. Other threads can leave that to their end, but
   * the one that runs {@code main} ends after the JVM, and a free would then abort the process.
   */
  private void stopThisThread() {
    invoke("OPENSSL_thread_stop", FunctionDescriptor.ofVoid());
  }

  /** Calls a function that returns 1 for success. */
  private void call(String function, List<MemoryLayout> parameters, Object... arguments) {
    FunctionDescriptor descriptor =
        FunctionDescriptor.of(JAVA_INT, parameters.toArray(MemoryLayout[]::new));
    if (!Integer.valueOf(1).equals(invoke(function, descriptor, arguments))) {
      throw new IllegalStateException(function + " has failed");
    }
  }

  private @Nullable Object invoke(
      String function, FunctionDescriptor descriptor, Object... arguments) {
    try {
      return Linker.nativeLinker()
          .downcallHandle(library.findOrThrow(function), descriptor)
          .invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }
}
