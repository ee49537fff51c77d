package dev.heapsmith.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** Threads that overwrite, remove and read the same keys of a {@link SkipList}, with no lock. */
final class Memtable {
  private static final int THREADS = 4;
  private static final int KEYS = 500;
  private static final int CALLS = 20_000;

  private Memtable() {}

  static void run() {
    // The values that are written add up to several times the limit.
    try (Heap heap = Heaps.create(HeapConfig.builder("memtable").maxSize(2 << 20).build())) {
      try (SkipList table = new SkipList(heap)) {
        LongAdder wrong = new LongAdder();
        onThreads(THREADS, _ -> wrong.add(wrongAnswersOf(table)));
        System.out.printf(
            "%d gets beside as many writes: %d wrong%n", THREADS * CALLS, wrong.sum());

        IntStream.range(0, KEYS).forEach(id -> table.put(keyOf(id), valueOf(id)));
        table.remove(keyOf(0));
        List<String> keys = new ArrayList<>();
        table.forEach((key, _) -> keys.add(new String(key, UTF_8)));
        System.out.printf(
            "%d keys, from %s to %s, sorted: %b%n",
            keys.size(),
            keys.getFirst(),
            keys.getLast(),
            keys.equals(keys.stream().sorted().toList()));
      }
      System.out.println("live blocks after it: " + heap.stats().liveBlocks());
    }
  }

  private static int wrongAnswersOf(SkipList table) {
    RandomGenerator random = ThreadLocalRandom.current();
    int wrong = 0;
    for (int call = 0; call < CALLS; call++) {
      int written = random.nextInt(KEYS);
      if (call % 10 == 0) {
        table.remove(keyOf(written));
      } else {
        table.put(keyOf(written), valueOf(written));
      }
      int read = random.nextInt(KEYS);
      byte[] value = table.get(keyOf(read));
      wrong += value == null || Arrays.equals(value, valueOf(read)) ? 0 : 1;
    }
    return wrong;
  }

  private static byte[] keyOf(int id) {
    return ("user:" + id).getBytes(UTF_8);
  }

  private static byte[] valueOf(int id) {
    return (id + ",").repeat(25).getBytes(UTF_8);
  }

  /** Runs a task on some threads, each with its index, until all end. */
  static void onThreads(int count, IntConsumer task) {
    try (ExecutorService threads = Executors.newFixedThreadPool(count)) {
      IntStream.range(0, count)
          .mapToObj(index -> CompletableFuture.runAsync(() -> task.accept(index), threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
  }
}
