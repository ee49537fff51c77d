package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;

/** One thread allocates messages, and a virtual thread for each reads and frees it. */
final class Messages {
  private Messages() {}

  static void run() {
    LongAdder sum = new LongAdder();
    try (Heap heap = Heaps.open("messages")) {
      try (ExecutorService workers = Executors.newVirtualThreadPerTaskExecutor()) {
        for (long i = 1; i <= 100_000; i++) {
          long message = heap.malloc(8 + i % 200);
          heap.segment(message).set(JAVA_LONG, 0, i);
          workers.execute(
              () -> {
                sum.add(heap.segment(message).get(JAVA_LONG, 0));
                heap.free(message);
              });
        }
      }
      System.out.printf(
          "%s passed %d messages with sum %d; %d blocks are live%n",
          heap.config().type(), heap.stats().frees(), sum.sum(), heap.stats().liveBlocks());
    }
  }
}
