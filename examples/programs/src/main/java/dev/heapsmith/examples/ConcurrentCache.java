package dev.heapsmith.examples;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.cache.TypedCache;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;

/** Bytes by key, for many threads, under a hard limit, while the values' sizes shift. */
final class ConcurrentCache {
  private static final long LIMIT = 32 << 20;
  private static final int THREADS = 4;

  private ConcurrentCache() {}

  static void run() {
    try (OffHeapCache cache =
        OffHeapCache.builder(HeapConfig.builder("values").maxSize(LIMIT).build()).build()) {
      for (int size : new int[] {400, 20_000, 1500}) {
        serve(cache, size);
      }
    }
  }

  /** Asks for values of about one size, under twice as many keys as fit. */
  private static void serve(OffHeapCache cache, int size) {
    TypedCache<Long, byte[]> values = cache.typed(Codec.LONG, Codec.BYTES);
    int keys = (int) (2 * LIMIT / size);
    long hitsBefore = cache.stats().hits();
    LongAdder wrong = new LongAdder();
    Runnable client =
        () -> {
          for (int request = 0; request < 2 * keys / THREADS; request++) {
            long key = size * 1_000_000L + ThreadLocalRandom.current().nextInt(keys);
            byte[] value = values.get(key, missing -> valueOf(missing, size));
            wrong.add(Arrays.equals(value, valueOf(key, size)) ? 0 : 1);
          }
        };
    try (ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
      Stream.generate(() -> CompletableFuture.runAsync(client, threads))
          .limit(THREADS)
          .toList()
          .forEach(CompletableFuture::join);
    }
    LongAdder data = new LongAdder();
    cache.forEach((key, value) -> data.add(key.length + value.length));
    System.out.printf(
        "values of about %5d bytes: %6d hits, %d wrong, data in %d%% of the limit%n",
        size, cache.stats().hits() - hitsBefore, wrong.sum(), 100 * data.sum() / LIMIT);
  }

  private static byte[] valueOf(long key, int usualSize) {
    RandomGenerator random = new SplittableRandom(key);
    byte[] bytes = new byte[usualSize / 2 + random.nextInt(usualSize)];
    random.nextBytes(bytes);
    return bytes;
  }
}
