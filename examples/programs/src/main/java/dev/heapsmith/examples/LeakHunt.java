package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.debug.DebugHeap;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.LongBinaryOperator;

/** Two bugs, and what {@code debug=true} says about them. */
final class LeakHunt {
  private static final LongBinaryOperator STRCPY =
      Libc.function(
          "strcpy",
          LongBinaryOperator.class,
          FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG));

  private LeakHunt() {}

  static void run() {
    try (Heap heap =
        Heaps.create(
            HeapConfig.builder("server").type("debug").option("debug-stack-depth", 2).build())) {
      long checkpoint = DebugHeap.of(heap).checkpoint();
      for (String request : List.of("GET /", "BAD", "GET /about", "BAD")) {
        serve(heap, request);
      }
      System.out.println(DebugHeap.of(heap).leaksSince(checkpoint));
      try {
        copyName(heap, "Ada Lovelace");
      } catch (HeapCorruptedException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  private static void serve(Heap heap, String request) {
    MemorySegment buffer = heap.allocate(512);
    if (request.startsWith("GET")) {
      heap.free(buffer); // The bug: no free for a bad request.
    }
  }

  private static void copyName(Heap heap, String name) {
    MemorySegment original = heap.allocateFrom(name);
    long copy = heap.malloc(name.length()); // The bug: no room for the closing zero.
    long copied = STRCPY.applyAsLong(copy, original.address());
    heap.free(original);
    heap.free(copied);
  }
}
