package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.IntVector;

/** Arrow's vectors live in a heap, under its limit. */
final class ArrowVectors {
  private ArrowVectors() {}

  static void run() {
    try (Heap heap = Heaps.create(HeapConfig.builder("columns").maxSize(64 << 20).build())) {
      try (BufferAllocator allocator = HeapAllocationManagerFactory.rootAllocator(heap);
          IntVector squares = new IntVector("squares", allocator)) {
        squares.allocateNew(10_000);
        IntStream.range(0, 10_000).forEach(i -> squares.set(i, i * i));
        System.out.printf(
            "squares[9999] = %d, in %d bytes of the heap%n",
            squares.get(9999), heap.stats().usedBytes());
      }
      System.out.printf("closed: %d bytes in use%n", heap.stats().usedBytes());
    }
  }
}
