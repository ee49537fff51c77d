package dev.heapsmith.cli.replay;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.google.common.base.Throwables;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.function.BiFunction;

/**
 * A C library's allocator, by downcalls. Keep it in a static final field: then its handles are
 * constants, as a record's fields are trusted.
 */
@SuppressWarnings("restricted")
public record CAllocator(
    MethodHandle malloc,
    MethodHandle calloc,
    MethodHandle alignedAlloc,
    MethodHandle realloc,
    MethodHandle free) {
  /** Every address, unchecked, as C sees them. */
  public static final MemorySegment MEMORY = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  /** Links the functions whose names start with a prefix. */
  public static CAllocator in(SymbolLookup library, String prefix, Linker.Option... options) {
    BiFunction<String, FunctionDescriptor, MethodHandle> link =
        (name, type) ->
            Linker.nativeLinker().downcallHandle(library.findOrThrow(prefix + name), type, options);
    FunctionDescriptor ofTwo = FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG);
    return new CAllocator(
        link.apply("malloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG)),
        link.apply("calloc", ofTwo),
        link.apply("aligned_alloc", ofTwo),
        link.apply("realloc", ofTwo),
        link.apply("free", FunctionDescriptor.ofVoid(JAVA_LONG)));
  }

  public long malloc(long size) {
    try {
      return (long) malloc.invokeExact(size);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  public long calloc(long size) {
    return call(calloc, 1, size);
  }

  public long alignedAlloc(long alignment, long size) {
    return call(alignedAlloc, alignment, size);
  }

  public long realloc(long address, long size) {
    return call(realloc, address, size);
  }

  public void free(long address) {
    try {
      free.invokeExact(address);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static long call(MethodHandle function, long first, long second) {
    try {
      return (long) function.invokeExact(first, second);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  static RuntimeException unchecked(Throwable e) {
    Throwables.throwIfUnchecked(e);
    return new IllegalStateException(e);
  }
}
