package dev.heapsmith.bench.caches;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.heapsmith.cache.OffHeapCache;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import java.util.zip.GZIPInputStream;

/** The hit rates of our cache, LRU and Caffeine. */
public final class HitRates {
  private static final int KEYS = 1_000_000;
  private static final int REQUESTS = 6_000_000;
  private static final int ROUND = 250_000;
  private static final int SCAN = 50_000;
  private static final long SMALLEST_LIMIT = 32 * 1024;

  /** The bytes of a key, a header and a share of the index. */
  private static final long USUAL_OVERHEAD = 48;

  private HitRates() {}

  /**
   * Replays requests from a cold start, with a put after each miss. Returns the entries that ours
   * holds once it is full, and the percentages of hits of ours, LRU and Caffeine with as many.
   *
   * @param entries about how many ours is to hold
   */
  public static double[] measure(long[] requests, int entries) {
    // The smallest limit holds a hundred small values, so fewer must be larger.
    byte[] value = new byte[entries < 250 ? 2000 : 100];
    double ours;
    LongSummaryStatistics held = new LongSummaryStatistics();
    try (OffHeapCache cache = CachePeer.ours("slab", limitFor(entries, value))) {
      BiConsumer<byte[], byte[]> put =
          (key, bytes) -> {
            cache.put(key, bytes);
            if (cache.stats().evictions() > 0) {
              held.accept(cache.size());
            }
          };
      ours = percentOfHits(new CachePeer(put, cache::get, cache::size), requests, value);
    }
    long size = held.getCount() == 0 ? entries : Math.round(held.getAverage());
    CachePeer caffeine =
        CachePeer.of(
            Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumSize(size)
                .<ByteBuffer, byte[]>build());
    return new double[] {
      (double) size,
      ours,
      percentOfHits(lru(size), requests, value),
      percentOfHits(caffeine, requests, value)
    };
  }

  /**
   * Our limit is in bytes, so this fills a cache of an estimated size, and corrects the estimate.
   */
  private static long limitFor(int entries, byte[] value) {
    long each = value.length + USUAL_OVERHEAD;
    long estimate = Math.max(SMALLEST_LIMIT, entries * each);
    try (OffHeapCache cache = CachePeer.ours("slab", estimate)) {
      for (long number = 0; cache.stats().evictions() == 0; number++) {
        cache.put(CachePeer.key(number), value);
      }
      return Math.max(SMALLEST_LIMIT, estimate + (entries - cache.size()) * each);
    }
  }

  /** Reads a trace: a number on each line, gzipped if its name ends in {@code .gz}. */
  public static long[] read(Path trace) throws IOException {
    try (InputStream file = Files.newInputStream(trace);
        InputStream in = trace.toString().endsWith(".gz") ? new GZIPInputStream(file) : file) {
      return new String(in.readAllBytes(), UTF_8)
          .replace("\uFEFF", "")
          .lines()
          .map(String::strip)
          .filter(line -> !line.isEmpty())
          .mapToLong(Long::parseLong)
          .toArray();
    } catch (NumberFormatException e) {
      throw new IOException(trace + " must have a whole number on each line: " + e.getMessage(), e);
    }
  }

  /**
   * Returns keys of a Zipf law, between which come scans of keys that are never asked for again.
   */
  public static long[] zipf(double exponent) {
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

  private static double percentOfHits(CachePeer cache, long[] requests, byte[] value) {
    long hits = 0;
    for (long request : requests) {
      byte[] key = CachePeer.key(request);
      if (cache.get().apply(key) == null) {
        cache.put().accept(key, value);
      } else {
        hits++;
      }
    }
    return 100.0 * (double) hits / requests.length;
  }
}
