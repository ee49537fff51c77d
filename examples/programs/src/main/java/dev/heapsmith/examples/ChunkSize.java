package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;

/** Only one 9 KiB block fits in a 16 KiB chunk. The rest of each chunk is stranded. */
final class ChunkSize {
  private static final int BLOCKS = 1000;

  private ChunkSize() {}

  static void run() {
    measure("16k", "retained");
    measure("72k", "retained");
    measure("8k", "direct");
  }

  private static void measure(String chunkSize, String largeBlocks) {
    HeapConfig config =
        HeapConfig.builder("waste")
            .type("freelist")
            .option("chunk-size", chunkSize)
            .option("large-blocks", largeBlocks)
            .build();
    try (Heap heap = Heaps.create(config)) {
      for (int i = 0; i < BLOCKS; i++) {
        heap.malloc(9 * 1024);
      }
      long waste = heap.stats().reservedBytes() - heap.stats().usedBytes();
      System.out.printf(
          "chunk-size=%s, large-blocks=%s: %d bytes wasted per 9 KiB block%n",
          chunkSize, largeBlocks, waste / BLOCKS);
    }
  }
}
