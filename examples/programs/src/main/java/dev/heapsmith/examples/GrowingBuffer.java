package dev.heapsmith.examples;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.lang.foreign.MemorySegment;

/** Appending line by line needs no doubling trick when the block can grow where it is. */
final class GrowingBuffer {
  private GrowingBuffer() {}

  static void run() {
    try (Heap heap =
        Heaps.create(HeapConfig.builder("log").type("tlsf").chunkSize(1 << 20).build())) {
      MemorySegment log = heap.allocate(1);
      int moves = 0;
      for (int i = 1; i <= 10_000; i++) {
        String line = "event " + i + "\n";
        MemorySegment longer = heap.reallocate(log, log.byteSize() + line.length());
        longer.setString(log.byteSize() - 1, line);
        moves += longer.address() == log.address() ? 0 : 1;
        log = longer;
      }
      System.out.printf(
          "%d lines in %d bytes, moved %d times%n",
          log.getString(0).lines().count(), log.byteSize(), moves);
    }
  }
}
