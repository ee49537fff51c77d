package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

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
import java.lang.invoke.MethodHandle;
import java.util.Collections;
import java.util.List;

/** SQLite under a heap's limit: where it would grow without bound, it gets {@code SQLITE_NOMEM}. */
@SuppressWarnings("restricted")
final class Sqlite {
  private static final int CONFIG_MALLOC = 4;
  private static final int CONFIG_GET_MALLOC = 5;
  private static final int CONFIG_MEMSTATUS = 9;
  private static final int METHODS = 8;
  private static final Linker LINKER = Linker.nativeLinker();

  private final Arena arena;
  private final SymbolLookup library;

  private Sqlite(Arena arena) {
    this.arena = arena;
    String system = System.getProperty("os.name");
    library =
        SymbolLookup.libraryLookup(
            system.startsWith("Mac")
                ? "libsqlite3.dylib"
                : system.startsWith("Windows") ? "winsqlite3.dll" : "libsqlite3.so.0",
            arena);
  }

  static void run() {
    try (Heap heap = Heaps.create(HeapConfig.builder("sqlite").maxSize(8 << 20).build());
        Arena arena = Arena.ofConfined()) {
      NativeAllocator allocator = NativeAllocator.of(heap, arena);
      new Sqlite(arena).fillOn(allocator);
      System.out.printf(
          "SQLite held %d MiB at most, left %d blocks, and made %d bad frees%n",
          heap.stats().peakReservedBytes() >> 20, heap.stats().liveBlocks(), allocator.badFrees());
    }
  }

  private void fillOn(NativeAllocator allocator) {
    MemorySegment former = arena.allocate(ADDRESS, METHODS);
    configure(CONFIG_GET_MALLOC, former);
    configure(CONFIG_MALLOC, methodsOf(allocator));
    // SQLite's own statistics take a lock and ask for the size at each call. The heap has its own.
    configure(CONFIG_MEMSTATUS, JAVA_INT, 0);
    MemorySegment out = arena.allocate(ADDRESS);
    call("sqlite3_open", arena.allocateFrom(":memory:"), out);
    MemorySegment database = out.get(ADDRESS, 0);
    execute(database, "create table pages as select randomblob(1000000)");
    execute(
        database,
        "insert into pages select randomblob(1000) from (with recursive n(i) as (select 1 union all select i + 1 from n limit 100000) select i from n)");
    execute(database, "select count(*) from sqlite_master");
    call("sqlite3_close", database);
    // From here on SQLite makes no call to the heap, which may then close.
    call("sqlite3_shutdown");
    configure(CONFIG_MALLOC, former);
  }

  /**
   * Returns a {@code sqlite3_mem_methods}, whose sizes are {@code int}s that are never negative.
   */
  private MemorySegment methodsOf(NativeAllocator allocator) {
    // A call into Java is slow, and C's abs will do for the rest. As xRoundup it returns the size
    // that it is given. As xInit and xShutdown it is given NULL, and returns 0 for SQLITE_OK.
    MemorySegment abs = LINKER.defaultLookup().findOrThrow("abs");
    List<MemorySegment> functions =
        List.of(
            allocator.malloc(),
            allocator.free(),
            allocator.realloc(),
            allocator.usableSize(),
            abs,
            abs,
            abs);
    MemorySegment methods = arena.allocate(ADDRESS, METHODS);
    for (int i = 0; i < functions.size(); i++) {
      methods.setAtIndex(ADDRESS, i, functions.get(i));
    }
    return methods;
  }

  private void execute(MemorySegment database, String sql) {
    MemorySegment none = MemorySegment.NULL;
    int status = call("sqlite3_exec", database, arena.allocateFrom(sql), none, none, none);
    System.out.println(
        sql.substring(0, sql.indexOf(' '))
            + ": "
            + (status == 0 ? "SQLITE_OK" : status == 7 ? "SQLITE_NOMEM" : status));
  }

  private void configure(int option, MemorySegment methods) {
    configure(option, ADDRESS, methods);
  }

  private void configure(int option, MemoryLayout layout, Object value) {
    MethodHandle config =
        LINKER.downcallHandle(
            library.findOrThrow("sqlite3_config"),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, layout),
            Linker.Option.firstVariadicArg(1));
    if (invoke(config, option, value) != 0) {
      throw new IllegalStateException("SQLite is in use in this process");
    }
  }

  private int call(String function, MemorySegment... pointers) {
    MemoryLayout[] layouts =
        Collections.nCopies(pointers.length, ADDRESS).toArray(MemoryLayout[]::new);
    return invoke(
        LINKER.downcallHandle(
            library.findOrThrow(function), FunctionDescriptor.of(JAVA_INT, layouts)),
        (Object[]) pointers);
  }

  private static int invoke(MethodHandle function, Object... arguments) {
    try {
      return (int) function.invokeWithArguments(arguments);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }
}
