package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Patterns of use on which some well-known policy fails. The hash's seed varies, so bounds are
 * loose.
 */
class EvictionTest {
  private static final byte[] SMALL = new byte[100];

  /** Gets each key, puts it on a miss, and returns the share of hits. */
  private static double hitShare(OffHeapCache cache, LongStream numbers, byte[] value) {
    CacheStats before = cache.stats();
    numbers.forEach(
        number -> {
          if (cache.get(key(number)) == null) {
            cache.put(key(number), value);
          }
        });
    double hits = (double) (cache.stats().hits() - before.hits());
    return hits / (hits + (double) (cache.stats().misses() - before.misses()));
  }

  private static LongStream passes(int count, long first, long keys) {
    return LongStream.range(0, count * keys).map(i -> first + i % keys);
  }

  /** Fills a cache with keys that are never used again, and returns how many it holds. */
  private static long fill(OffHeapCache cache) {
    for (long number = -1; cache.stats().evictions() == 0; number--) {
      cache.put(key(number), SMALL);
    }
    return cache.size();
  }

  @ParameterizedTest
  @ValueSource(doubles = {1.2, 2, 4})
  void aLoopThatDoesNotFitKeepsAPartOfItself(double timesTheCache) {
    try (OffHeapCache cache = Caches.of("slab", MIB).build()) {
      long keys = (long) ((double) fill(cache) * timesTheCache);
      hitShare(cache, passes(10, 0, keys), SMALL);
      assertThat(hitShare(cache, passes(5, 0, keys), SMALL)).isGreaterThan(0.8 / timesTheCache);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {5, 20, 40, 70})
  void anEntryThatIsReadOnceAndLateIsThere(int percentOfCache) {
    try (OffHeapCache cache = Caches.of("slab", MIB).build()) {
      long held = fill(cache);
      long delay = held * percentOfCache / 100;
      long hitsBeforeLastTurnover = 0;
      for (long number = 0; number < 6 * held; number++) {
        cache.put(key(number), SMALL);
        cache.get(key(Math.max(0, number - delay)));
        hitsBeforeLastTurnover = number < 5 * held ? cache.stats().hits() : hitsBeforeLastTurnover;
      }
      assertThat(cache.stats().hits() - hitsBeforeLastTurnover).isGreaterThan(held * 9 / 10);
    }
  }

  @ParameterizedTest
  @CsvSource({"100, 100", "1000, 30000", "16384, 16384", "1048576, 1048576"})
  void aScanOfAnySizesLeavesTheEntriesThatAreInUse(int smallest, int largest) {
    RandomGenerator random = new SplittableRandom(1);
    try (OffHeapCache cache = Caches.of("slab", 32 * MIB).build()) {
      hitShare(cache, passes(4, 0, 60_000), SMALL);
      for (long number = -1, bytes = 0; bytes < 64 * MIB; number--) {
        byte[] value = new byte[random.nextInt(smallest, largest + 1)];
        cache.put(key(number), value);
        bytes += value.length;
      }
      assertThat(passes(1, 0, 60_000).filter(number -> cache.containsKey(key(number))).count())
          .isGreaterThan(54_000);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {200, 4000, 64 * KIB})
  void largeEntriesThatNobodyReadsAnyMoreMakeWayForSmallOnes(int formerSize) {
    try (OffHeapCache cache = Caches.of("slab", 8 * MIB).build()) {
      hitShare(
          cache,
          LongStream.range(0, 32 * MIB / formerSize).map(i -> -1 - i / 2),
          new byte[formerSize]);
      hitShare(cache, passes(10, 0, 30_000), SMALL);
      assertThat(hitShare(cache, passes(1, 0, 30_000), SMALL)).isGreaterThan(0.9);
    }
  }

  @Test
  void aWorkingSetThatMovesIsFollowed() {
    RandomGenerator random = new SplittableRandom(1);
    try (OffHeapCache cache = Caches.of("slab", MIB).build()) {
      long keys = fill(cache) * 3 / 4;
      LongStream numbers =
          LongStream.range(0, 100 * keys).map(i -> i / (10 * keys) * keys + random.nextLong(keys));
      // Each key misses once in its ten uses, whatever the policy.
      assertThat(hitShare(cache, numbers, SMALL)).isGreaterThan(0.87);
    }
  }

  @Test
  void aRestartKeepsTheHitRate(@TempDir Path folder) {
    RandomGenerator random = new SplittableRandom(1);
    LongSupplier skewed = () -> (long) Math.pow(200_000, random.nextDouble());
    OffHeapCache.Builder builder = Caches.of("slab", 2 * MIB).file(folder.resolve("cache"));
    double before;
    try (OffHeapCache cache = builder.build()) {
      hitShare(cache, LongStream.generate(skewed).limit(400_000), SMALL);
      before = hitShare(cache, LongStream.generate(skewed).limit(100_000), SMALL);
    }
    try (OffHeapCache cache = builder.build()) {
      assertThat(hitShare(cache, LongStream.generate(skewed).limit(100_000), SMALL))
          .isGreaterThan(before - 0.02);
    }
  }

  @Test
  void theEvictedBytesAreCounted() {
    try (OffHeapCache cache = Caches.of("tlsf", MIB).build()) {
      hitShare(cache, passes(1, 0, 3000), new byte[1008]);
      assertThat(cache.stats().evictedBytes())
          .isPositive()
          .isEqualTo(KIB * cache.stats().evictions());
    }
  }
}
