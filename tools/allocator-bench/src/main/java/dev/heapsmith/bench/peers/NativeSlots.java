package dev.heapsmith.bench.peers;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.cli.replay.CAllocator;
import java.lang.foreign.Arena;
import java.lang.foreign.Linker;
import java.lang.foreign.SymbolLookup;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * A C allocator at its best: constant handles, addresses as plain longs, and writes through one
 * unbounded segment. The handles are constants, so a JVM can have only one such allocator.
 */
@SuppressWarnings("restricted")
final class NativeSlots implements Slots {
  /** A library by the name that {@code dlopen} takes, or empty for the C library. */
  record Library(String file, String prefix, boolean critical, Consumer<SymbolLookup> trim) {
    SymbolLookup open() {
      return file.isEmpty()
          ? Linker.nativeLinker().defaultLookup()
          : SymbolLookup.libraryLookup(file, Arena.global());
    }

    /** Method references are not compared, as no two need be equal. */
    boolean isSameAs(Library other) {
      return file.equals(other.file) && critical == other.critical;
    }

    CAllocator link() {
      return critical
          ? CAllocator.in(open(), prefix, Linker.Option.critical(false))
          : CAllocator.in(open(), prefix);
    }
  }

  private static final AtomicReference<Library> CHOSEN = new AtomicReference<>();

  private static final class C {
    static final Library LIBRARY = requireNonNull(CHOSEN.get());
    static final CAllocator ALLOCATOR = LIBRARY.link();
  }

  private final long[] addresses;

  NativeSlots(Library library, int count) {
    CHOSEN.compareAndSet(null, library);
    checkState(C.LIBRARY.isSameAs(library), "this JVM is linked to %s", C.LIBRARY);
    addresses = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    keep(slot, C.ALLOCATOR.malloc(size));
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    keep(slot, C.ALLOCATOR.calloc(size));
  }

  @Override
  public void resize(int slot, int size) {
    keep(slot, C.ALLOCATOR.realloc(addresses[slot], size));
  }

  private void keep(int slot, long address) {
    CAllocator.MEMORY.set(JAVA_BYTE, address, (byte) 1);
    addresses[slot] = address;
  }

  @Override
  public void free(int slot) {
    C.ALLOCATOR.free(addresses[slot]);
  }

  @Override
  public void trim() {
    C.LIBRARY.trim().accept(C.LIBRARY.open());
  }

  @Override
  public void touch(int slot, int offset) {
    CAllocator.MEMORY.set(JAVA_BYTE, addresses[slot] + offset, (byte) 1);
  }
}
