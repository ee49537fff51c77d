package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.SequencedMap;

/** A cache that takes one chunk and never another: when it is full, the handler evicts. */
final class SymbolCache {
  private final SequencedMap<Integer, MemorySegment> leastRecentFirst =
      new LinkedHashMap<>(16, 0.75f, true);
  private final CountingSource source = new CountingSource();
  private final Heap heap =
      Heaps.create(
          HeapConfig.load("symbols").toBuilder()
              .type("freelist")
              .chunkSize(64 * 1024)
              .source(source)
              .errorHandler(HeapErrorHandler.evicting(this::evictOne))
              .build());
  private long evictions;
  private long bytes;
  private long peakBytes;

  private SymbolCache() {}

  static void run() {
    SymbolCache cache = new SymbolCache();
    try (Heap heap = cache.heap) {
      cache.lookUp(0); // Takes the chunk.
      heap.freeze();
      Random random = new Random(1);
      for (int i = 0; i < 20_000; i++) {
        cache.lookUp(random.nextInt(1 + random.nextInt(5000)));
      }
      System.out.printf(
          "%d symbols cached after %d evictions%n", cache.leastRecentFirst.size(), cache.evictions);
      System.out.printf(
          "%d operations, peak %d live bytes%n",
          heap.stats().allocations() + heap.stats().frees(), cache.peakBytes);
      System.out.printf("calls to the source: %d%n", cache.source.acquisitions());
    }
  }

  private void lookUp(int id) {
    if (leastRecentFirst.get(id) == null) {
      MemorySegment symbol =
          heap.allocateFrom("com.example." + "inner.".repeat(id % 12) + "Symbol" + id);
      leastRecentFirst.put(id, symbol);
      bytes += symbol.byteSize();
      peakBytes = Math.max(peakBytes, bytes);
    }
  }

  private boolean evictOne() {
    Map.Entry<Integer, MemorySegment> oldest = leastRecentFirst.pollFirstEntry();
    if (oldest != null) {
      heap.free(oldest.getValue());
      bytes -= oldest.getValue().byteSize();
      evictions++;
    }
    return oldest != null;
  }
}
