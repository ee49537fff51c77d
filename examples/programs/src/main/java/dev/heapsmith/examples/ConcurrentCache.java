package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import java.util.Arrays;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Bytes by key, for many threads, under a hard limit. Caffeine keeps the index and the order;
 * handles keep the values.
 */
final class ConcurrentCache {
  private static final long LIMIT = 32 << 20;
  private static final int THREADS = 4;

  private record Value(long handle, int length) {}

  private final LongAdder dataBytes = new LongAdder();

  // Caffeine's own bound is never reached, but makes it keep an order. The heap says when to evict.
  private final Cache<Integer, Value> index =
      Caffeine.newBuilder().maximumSize(Integer.MAX_VALUE).executor(Runnable::run).build();

  private final Handles values =
      Handles.create(
          HeapConfig.builder("values")
              .maxSize(LIMIT)
              .errorHandler(HeapErrorHandler.evicting(this::evictColdest))
              .build());

  private ConcurrentCache() {}

  byte @Nullable [] get(int key) {
    Value value = index.getIfPresent(key);
    // An eviction may come between these two lines. Then the handle is stale, and that is a miss.
    try (Pin pin = value == null ? null : values.tryPin(value.handle)) {
      return value == null || pin == null
          ? null
          : pin.segment().asSlice(0, value.length).toArray(JAVA_BYTE);
    }
  }

  void put(int key, byte[] bytes) {
    Value value = new Value(values.malloc(bytes.length), bytes.length);
    values.write(value.handle, 0, bytes);
    dataBytes.add(bytes.length);
    discard(index.asMap().put(key, value));
  }

  private boolean evictColdest() {
    Set<Integer> coldest = index.policy().eviction().orElseThrow().coldest(4).keySet();
    coldest.forEach(key -> discard(index.asMap().remove(key)));
    return !coldest.isEmpty();
  }

  private void discard(@Nullable Value value) {
    if (value != null) {
      values.free(value.handle);
      dataBytes.add(-value.length);
    }
  }

  static void run() {
    ConcurrentCache cache = new ConcurrentCache();
    try (Handles _ = cache.values) {
      for (int size : new int[] {400, 20_000, 1500}) {
        cache.serve(size);
      }
    }
  }

  /** Reads and writes values of about one size, under twice as many keys as fit. */
  private void serve(int size) {
    int keys = (int) (2 * LIMIT / size);
    LongAdder hits = new LongAdder();
    LongAdder wrong = new LongAdder();
    LongAccumulator leastData = new LongAccumulator(Math::min, LIMIT);
    try (ExecutorService threads = Executors.newFixedThreadPool(THREADS)) {
      IntStream.range(0, THREADS)
          .mapToObj(
              seed ->
                  CompletableFuture.runAsync(
                      () -> {
                        RandomGenerator random = new SplittableRandom(seed);
                        for (int request = 0; request < 2 * keys / THREADS; request++) {
                          int key = size * 100_000 + random.nextInt(keys);
                          byte[] expected = valueOf(key, size);
                          byte[] found = get(key);
                          if (found == null) {
                            put(key, expected);
                          } else {
                            (Arrays.equals(found, expected) ? hits : wrong).increment();
                          }
                          if (request % 64 == 0 && values.stats().handlerCalls() > 0) {
                            leastData.accumulate(dataBytes.sum());
                          }
                        }
                      },
                      threads))
          .toList()
          .forEach(CompletableFuture::join);
    }
    System.out.printf(
        "values of about %5d bytes: %6d hits, %d wrong, data in at least %d%% of the limit%n",
        size, hits.sum(), wrong.sum(), 100 * leastData.get() / LIMIT);
  }

  private static byte[] valueOf(int key, int usualSize) {
    RandomGenerator random = new SplittableRandom(key);
    byte[] bytes = new byte[usualSize / 2 + random.nextInt(usualSize)];
    random.nextBytes(bytes);
    return bytes;
  }
}
