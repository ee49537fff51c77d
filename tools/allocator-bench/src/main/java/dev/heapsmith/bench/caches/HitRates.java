package dev.heapsmith.bench.caches;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.heapsmith.cache.OffHeapCache;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;

/** Hits on keys of a Zipf law, between which come scans of keys that are never asked for again. */
public final class HitRates {
  private static final int KEYS = 1_000_000;
  private static final int REQUESTS = 6_000_000;
  private static final int ROUND = 250_000;
  private static final int SCAN = 50_000;
  private static final byte[] VALUE = new byte[100];

  private HitRates() {}

  /**
   * Returns the entries that ours holds, and the percentages of ours, LRU and Caffeine with as
   * many.
   */
  public static double[] measure(double exponent, long limit) {
    long[] requests = requests(exponent);
    double ours;
    long entries;
    try (OffHeapCache cache = CachePeer.ours("slab", limit)) {
      ours = percentOfHits(CachePeer.of(cache), requests);
      entries = cache.size();
    }
    CachePeer caffeine =
        CachePeer.of(
            Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumSize(entries)
                .<ByteBuffer, byte[]>build());
    return new double[] {
      (double) entries,
      ours,
      percentOfHits(lru(entries), requests),
      percentOfHits(caffeine, requests)
    };
  }

  private static long[] requests(double exponent) {
    double[] sums = new double[KEYS];
    Arrays.setAll(sums, rank -> Math.pow(rank + 1, -exponent));
    Arrays.parallelPrefix(sums, Double::sum);
    RandomGenerator random = new SplittableRandom(1);
    return LongStream.range(0, REQUESTS)
        .map(
            i ->
                i % ROUND < SCAN
                    ? KEYS + i
                    : Math.abs(Arrays.binarySearch(sums, random.nextDouble(sums[KEYS - 1])) + 1))
        .toArray();
  }

  private static CachePeer lru(long entries) {
    LinkedHashMap<ByteBuffer, byte[]> map = new LinkedHashMap<>(16, 0.75f, true);
    return new CachePeer(
        (key, value) -> {
          map.put(ByteBuffer.wrap(key), value);
          if (map.size() > entries) {
            map.pollFirstEntry();
          }
        },
        key -> map.get(ByteBuffer.wrap(key)),
        map::size);
  }

  /** Counts the second half, when the cache is warm. */
  private static double percentOfHits(CachePeer cache, long[] requests) {
    long hits = 0;
    for (int i = 0; i < requests.length; i++) {
      byte[] key = CachePeer.key(requests[i]);
      if (cache.get().apply(key) == null) {
        cache.put().accept(key, VALUE);
      } else if (i >= requests.length / 2) {
        hits++;
      }
    }
    return 200.0 * (double) hits / requests.length;
  }
}
