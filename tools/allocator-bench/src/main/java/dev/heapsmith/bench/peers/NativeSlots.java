package dev.heapsmith.bench.peers;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.util.Objects.requireNonNull;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A C allocator at its best: constant handles, addresses as plain longs, and writes through one
 * unbounded segment. The handles are constants, so a JVM can have only one such allocator.
 */
@SuppressWarnings("restricted")
final class NativeSlots implements Slots {
  /** A library by the name that {@code dlopen} takes, or empty for the C library. */
  record Library(String file, String prefix, boolean critical) {
    SymbolLookup open() {
      return file.isEmpty()
          ? Linker.nativeLinker().defaultLookup()
          : SymbolLookup.libraryLookup(file, Arena.global());
    }

    MethodHandle link(String name, FunctionDescriptor descriptor) {
      Linker.Option[] options =
          critical ? new Linker.Option[] {Linker.Option.critical(false)} : new Linker.Option[0];
      return Linker.nativeLinker()
          .downcallHandle(open().findOrThrow(prefix + name), descriptor, options);
    }
  }

  private static final AtomicReference<Library> CHOSEN = new AtomicReference<>();

  private static final class C {
    static final Library LIBRARY = requireNonNull(CHOSEN.get());
    static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);
    static final MethodHandle MALLOC =
        LIBRARY.link("malloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle CALLOC =
        LIBRARY.link("calloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG));
    static final MethodHandle REALLOC =
        LIBRARY.link("realloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG));
    static final MethodHandle FREE = LIBRARY.link("free", FunctionDescriptor.ofVoid(JAVA_LONG));
  }

  private final long[] addresses;

  NativeSlots(Library library, int count) {
    CHOSEN.compareAndSet(null, library);
    checkState(C.LIBRARY.equals(library), "this JVM is linked to %s", C.LIBRARY);
    addresses = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    try {
      keep(slot, (long) C.MALLOC.invokeExact((long) size));
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    try {
      keep(slot, (long) C.CALLOC.invokeExact(1L, (long) size));
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public void resize(int slot, int size) {
    try {
      keep(slot, (long) C.REALLOC.invokeExact(addresses[slot], (long) size));
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  private void keep(int slot, long address) {
    C.MEMORY.set(JAVA_BYTE, address, (byte) 1);
    addresses[slot] = address;
  }

  @Override
  public void free(int slot) {
    try {
      C.FREE.invokeExact(addresses[slot]);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }
}
