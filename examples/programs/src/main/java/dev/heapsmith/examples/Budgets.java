package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import java.util.ArrayList;
import java.util.List;

/** Two heaps draw on a third. Their types and sizes are all in {@code heapsmith.properties}. */
final class Budgets {
  private Budgets() {}

  static void run() {
    try (Heap application = Heaps.open("application");
        Heap images = openIn(application, "images");
        Heap sessions = openIn(application, "sessions")) {
      List<Long> pictures = fill(images, 64 * 1024);
      fill(sessions, 512);
      System.out.println("freeing the images");
      pictures.forEach(images::free);
      fill(sessions, 512);
      System.out.printf(
          "application held %d KiB at most%n", application.stats().peakReservedBytes() / 1024);
    }
  }

  private static Heap openIn(Heap parent, String name) {
    return Heaps.create(HeapConfig.load(name).toBuilder().source(MemorySources.of(parent)).build());
  }

  private static List<Long> fill(Heap heap, long size) {
    List<Long> blocks = new ArrayList<>();
    try {
      while (true) {
        blocks.add(heap.malloc(size));
      }
    } catch (HeapExhaustedException e) {
      System.out.printf(
          "%s (%s) stops at %d KiB: %s%n",
          heap.config().name(), heap.config().type(), heap.stats().usedBytes() / 1024, e.reason());
      return blocks;
    }
  }
}
