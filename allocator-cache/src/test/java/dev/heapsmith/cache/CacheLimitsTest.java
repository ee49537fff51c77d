package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every put ends, and every limit is met: the cases that {@link CacheRun} meets too seldom. */
class CacheLimitsTest {
  @TempDir Path folder;

  private OffHeapCache open(String heap, long limit, boolean inFile) {
    OffHeapCache.Builder builder = Caches.of(heap, limit);
    return (inFile ? builder.file(folder.resolve("cache")) : builder).build();
  }

  private static OffHeapCache filled(OffHeapCache cache, int size) {
    byte[] value = new byte[size];
    for (long number = 0; cache.stats().evictions() == 0; number += 100) {
      LongStream.range(number, number + 100).forEach(each -> cache.put(key(each), value));
    }
    return cache;
  }

  private static double shareInUse(OffHeapCache cache) {
    return (double) cache.heap().stats().usedBytes() / cache.heap().config().maxSize();
  }

  @ParameterizedTest
  @CsvSource({
    "slab, 256, 2048",
    "tlsf, 64, 2048",
    "slab, 32, 100",
    "slab chunk-size=32m, 64, 24576",
    "pool block-size=1024, 32, 8192"
  })
  void aLoweredLimitLeavesTheCacheNearlyFull(String heap, long mebibytes, long kibibytes) {
    try (OffHeapCache cache = filled(open(heap, mebibytes * MIB, false), 1000)) {
      cache.setMaxSize(kibibytes * KIB);
      assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(kibibytes * KIB);
      assertThat(cache.heap().stats().peakReservedBytes()).isLessThanOrEqualTo(mebibytes * MIB);
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "slab, false",
    "slab, true",
    "tlsf, true",
    "slab min-size=16m, false",
    "slab chunk-size=16m, false"
  })
  void aPutOfAThirdOfTheLimitLeavesTheCacheNearlyFull(String heap, boolean inFile) {
    try (OffHeapCache cache = filled(open(heap, 32 * MIB, inFile), 1000)) {
      cache.put(key(-1), new byte[10 * MIB]);
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
    }
  }

  @ParameterizedTest
  @CsvSource({"10, true", "100, true", "1000, true", "100, false", "1000, false"})
  void aPutAmongPinsIsStoredOrEvictsNothing(int count, boolean inFile) {
    try (OffHeapCache cache = filled(open("slab", 32 * MIB, inFile), 1000)) {
      long size = cache.size();
      List<Pin> pins =
          LongStream.range(0, count)
              .mapToObj(i -> cache.pin(key(i * size / count)))
              .filter(Objects::nonNull)
              .toList();
      try {
        cache.put(key(-1), new byte[2 * MIB]);
        assertThat(shareInUse(cache)).isGreaterThan(0.9);
      } catch (HeapExhaustedException refused) {
        assertThat(count).isGreaterThan(10);
        assertThat(cache.size()).isEqualTo(size);
      }
      pins.forEach(Pin::close);
    }
  }

  @Test
  void aRaisedLimitHoldsAsMuchAsOneThatWasBuilt() {
    try (OffHeapCache raised = open("slab", MIB, false);
        OffHeapCache built = filled(open("slab", 64 * MIB, false), 16 * KIB)) {
      raised.setMaxSize(64 * MIB);
      assertThat((double) filled(raised, 16 * KIB).size()).isGreaterThan(0.97 * built.size());
    }
  }

  @Test
  void aTinyCacheOfTinyEntriesStaysFull() {
    for (int limit = 32 * KIB; limit < 100 * KIB; limit += 4 * KIB) {
      try (OffHeapCache cache = open("slab", limit, false)) {
        RandomGenerator random = new SplittableRandom(limit);
        LongStream.range(0, 6000)
            .forEach(number -> cache.put(key(number), new byte[random.nextInt(16)]));
        assertThat(cache.heap().stats().usedBytes())
            .as("of %s", limit)
            .isGreaterThan(limit - 16L * KIB);
      }
    }
  }

  @Test
  void theIndexGrowsInAFullCacheWhenEntriesBecomeSmaller() {
    try (OffHeapCache cache = filled(open("slab", 8 * MIB, false), 4000)) {
      LongStream.range(0, 400_000).forEach(number -> cache.put(key(~number), new byte[16]));
      assertThat(cache.size()).isGreaterThan(100_000);
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
      assertThat(cache.heap().stats().peakReservedBytes()).isLessThanOrEqualTo(8 * MIB);
    }
  }

  @Test
  void aSourceMayWaitForAThreadThatUsesTheCache() {
    CountingSource source = new CountingSource();
    try (OffHeapCache cache =
        filled(
            OffHeapCache.builder(
                    HeapConfig.builder("waiting")
                        .maxSize(2 * MIB)
                        .purgeDelay(Duration.ZERO)
                        .source(source)
                        .build())
                .build(),
            20_000)) {
      source.beforeEachCall(() -> Concurrently.run(1, _ -> cache.remove(key(-2))));
      long releases = source.releases();
      cache.put(key(-1), new byte[MIB]);
      cache.setMaxSize(MIB / 2);
      cache.clear();
      source.beforeEachCall(() -> {});
      assertThat(source.releases()).isGreaterThan(releases);
    }
  }
}
