package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.util.Arrays;

/** Code that takes an {@link Arena}, as all that jextract writes does, runs on a heap unchanged. */
@SuppressWarnings("restricted")
final class NativeCall {
  private NativeCall() {}

  static void run() {
    try (Heap heap = Heaps.open("native")) {
      try (Arena arena = heap.openArena()) {
        callC(arena);
        System.out.println("live blocks inside the arena: " + heap.stats().liveBlocks());
      } catch (Throwable e) {
        throw new IllegalStateException(e);
      }
      System.out.println("live blocks after it: " + heap.stats().liveBlocks());
    }
  }

  private static void callC(Arena arena) throws Throwable {
    Linker linker = Linker.nativeLinker();
    MethodHandle strlen =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("strlen"),
            FunctionDescriptor.of(JAVA_LONG, ADDRESS));
    System.out.println("strlen: " + (long) strlen.invokeExact(arena.allocateFrom("heapsmith")));

    MethodHandle qsort =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("qsort"),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
    AddressLayout intPointer = ADDRESS.withTargetLayout(JAVA_INT);
    FunctionDescriptor comparison = FunctionDescriptor.of(JAVA_INT, intPointer, intPointer);
    MemorySegment compare =
        linker.upcallStub(
            MethodHandles.lookup()
                .findStatic(NativeCall.class, "compare", comparison.toMethodType()),
            comparison,
            arena);
    MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, 3, 9, 1, 7);
    qsort.invokeExact(numbers, 5L, JAVA_INT.byteSize(), compare);
    System.out.println("qsort: " + Arrays.toString(numbers.toArray(JAVA_INT)));
  }

  static int compare(MemorySegment one, MemorySegment other) {
    return Integer.compare(one.get(JAVA_INT, 0), other.get(JAVA_INT, 0));
  }
}
