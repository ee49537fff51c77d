package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.micrometer.HeapMetrics;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

/** Binds a heap to a Micrometer registry, and prints what would be published. */
final class Meters {
  private Meters() {}

  static void run() {
    SimpleMeterRegistry registry = new SimpleMeterRegistry();
    try (Heap heap = Heaps.open("cache")) {
      new HeapMetrics(heap).bindTo(registry);
      heap.malloc(1024);
      heap.free(heap.malloc(64));
      System.out.println(registry.getMetersAsString());
    }
  }
}
