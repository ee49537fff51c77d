package dev.heapsmith.tests;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.core.NativeAllocator;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Collections;

/** Real libraries of Linux's. Each takes an allocator once, so a test needs a JVM of its own. */
@SuppressWarnings("restricted")
enum CLibrary {
  /** It keeps random generators for each thread, and frees them in a key's destructor. */
  OPENSSL {
    private static final long INIT_NO_ATEXIT = 0x80000;

    @Override
    Runnable startOn(NativeAllocator c) {
      SymbolLookup ssl = SymbolLookup.libraryLookup("libcrypto.so.3", Arena.global());
      long[] functions = {c.malloc().address(), c.realloc().address(), c.free().address()};
      assertThat((int) call(ssl, "CRYPTO_set_mem_functions", functions)).isOne();
      assertThat((int) call(ssl, "OPENSSL_init_crypto", INIT_NO_ATEXIT, 0)).isOne();
      return () -> {
        try (Arena arena = Arena.ofConfined()) {
          assertThat((int) call(ssl, "RAND_bytes", arena.allocate(16).address(), 16)).isOne();
        }
        long large = call(ssl, "BN_new");
        assertThat((int) call(ssl, "BN_set_bit", large, 400_000)).isOne();
        call(ssl, "BN_free", large);
      };
    }
  },

  /** Each thread has a connection, which a key's destructor closes. It allocates under a mutex. */
  SQLITE {
    private static final int CONFIG_MALLOC = 4;

    @Override
    Runnable startOn(NativeAllocator c) {
      Arena global = Arena.global();
      SymbolLookup sqlite = SymbolLookup.libraryLookup("libsqlite3.so.0", global);
      long abs = LIBC.findOrThrow("abs").address();
      MemorySegment methods =
          global.allocateFrom(
              JAVA_LONG,
              c.malloc().address(),
              c.free().address(),
              c.realloc().address(),
              c.usableSize().address(),
              abs,
              abs,
              abs,
              0);
      assertThat((int) call(sqlite, "sqlite3_config", CONFIG_MALLOC, methods.address())).isZero();
      int key = createKey(sqlite.findOrThrow("sqlite3_close"));
      long name = global.allocateFrom(":memory:").address();
      long sql = global.allocateFrom("create table t as select randomblob(50000)").address();
      return () -> {
        try (Arena arena = Arena.ofConfined()) {
          MemorySegment out = arena.allocate(JAVA_LONG);
          assertThat((int) call(sqlite, "sqlite3_open", name, out.address())).isZero();
          long connection = out.get(JAVA_LONG, 0);
          assertThat((int) call(sqlite, "sqlite3_exec", connection, sql, 0, 0, 0)).isZero();
          if (Thread.currentThread().isVirtual()) {
            call(sqlite, "sqlite3_close", connection);
          } else {
            call(LIBC, "pthread_setspecific", key, connection);
          }
        }
      };
    }
  };

  static final SymbolLookup LIBC = Linker.nativeLinker().defaultLookup();

  private static final int WORDS = 5;
  private static final MethodHandle CALL =
      Linker.nativeLinker()
          .downcallHandle(
              FunctionDescriptor.of(
                  JAVA_LONG, Collections.nCopies(WORDS, JAVA_LONG).toArray(MemoryLayout[]::new)))
          .asSpreader(long[].class, WORDS);

  /** Gives the library its allocator, and returns a piece of work that any thread may do. */
  abstract Runnable startOn(NativeAllocator c);

  /** Returns a {@code pthread} key. */
  static int createKey(MemorySegment destructor) {
    MemorySegment key = Arena.global().allocate(JAVA_INT);
    assertThat((int) call(LIBC, "pthread_key_create", key.address(), destructor.address()))
        .isZero();
    return key.get(JAVA_INT, 0);
  }

  static long call(SymbolLookup library, String function, long... arguments) {
    return call(library.findOrThrow(function), arguments);
  }

  static long call(MemorySegment function, long... arguments) {
    try {
      return (long) CALL.invokeExact(function, Arrays.copyOf(arguments, WORDS));
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
