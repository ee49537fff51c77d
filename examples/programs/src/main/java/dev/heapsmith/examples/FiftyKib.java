package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import java.lang.foreign.Arena;

/** A heap in one fixed region, drawn after each step. A character is 1 KiB. */
final class FiftyKib {
  private static final long KIB = 1024;

  private FiftyKib() {}

  static void run() {
    try (Arena arena = Arena.ofConfined();
        Heap heap =
            Heaps.create(
                HeapConfig.builder("region")
                    .type("freelist")
                    .source(MemorySources.of(arena.allocate(50 * KIB, 16)))
                    .build())) {
      long a = heap.malloc(10 * KIB);
      draw(heap, "a = malloc(10k)");
      long b = heap.malloc(15 * KIB);
      draw(heap, "b = malloc(15k)");
      long c = heap.malloc(5 * KIB);
      draw(heap, "c = malloc(5k)");
      heap.free(a);
      draw(heap, "free(a)");
      heap.free(c);
      draw(heap, "free(c)");
      heap.free(b);
      draw(heap, "free(b)");
    }
  }

  private static void draw(Heap heap, String step) {
    StringBuilder picture = new StringBuilder();
    heap.walk(
        (address, size, used) ->
            picture.append('|').append((used ? "#" : ".").repeat((int) (size / KIB) - 1)));
    HeapStats stats = heap.stats();
    System.out.printf(
        "%-16s %s| used %2dk in %d, free %2dk in %d%n",
        step,
        picture,
        stats.usedBytes() / KIB,
        stats.liveBlocks(),
        stats.freeBytes() / KIB,
        stats.freeBlocks());
  }
}
