package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.testkit.Concurrently;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ExpiryTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private final AtomicLong now = new AtomicLong(1L << 40);

  private OffHeapCache.Builder cacheOf(long limit) {
    return Caches.of("slab", limit).clock(() -> Instant.ofEpochMilli(now.get()));
  }

  private void pass(Duration time) {
    now.addAndGet(time.toMillis());
  }

  @ParameterizedTest
  @ValueSource(ints = {10, 1000, 50_000})
  void noLiveEntryIsEvictedWhileExpiredOnesHaveTheRoom(int size) {
    RandomGenerator random = new SplittableRandom(size);
    long count = 2L * MIB / (size + 48);
    try (OffHeapCache cache = cacheOf(8 * MIB).build()) {
      LongStream.range(0, 2000).forEach(number -> cache.put(key(-1 - number), new byte[1000]));
      for (long number = 0; number < 10 * count; number++) {
        cache.put(key(number), new byte[size], Duration.ofMillis(random.nextLong(2 * count)));
        now.incrementAndGet();
      }
      assertThat(cache.stats().evictions()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {500, 2000})
  void aFullCacheUsesThePlacesOfScatteredExpiredEntries(int size) {
    try (OffHeapCache cache = cacheOf(8 * MIB).build()) {
      long count = 0;
      for (; cache.stats().evictions() == 0; count += 2) {
        cache.put(key(count), new byte[500]);
        cache.put(key(count + 1), new byte[500], MINUTE);
      }
      long evictions = cache.stats().evictions();
      pass(MINUTE);
      // A fifth of the bytes that have expired.
      for (long number = 0; number < count * 50 / size; number++) {
        cache.put(key(-1 - number), new byte[size]);
      }
      assertThat(cache.stats().evictions()).isEqualTo(evictions);
    }
  }

  @Test
  void cleanUpDropsExactlyWhatIsDueWhileTheIndexGrowsAndShrinks() {
    RandomGenerator random = new SplittableRandom(1);
    Map<Long, Long> deadlines = new HashMap<>();
    try (OffHeapCache cache = cacheOf(16 * MIB).build()) {
      for (int step = 0; step < 300; step++) {
        for (int i = step % 100 < 50 ? 500 : 5; i > 0; i--) {
          long number = random.nextLong(20_000);
          long lifetime = random.nextLong(1, 500);
          cache.put(key(number), key(number), Duration.ofMillis(lifetime));
          deadlines.put(number, now.get() + lifetime);
        }
        now.addAndGet(random.nextInt(20));
        cache.cleanUp();
        deadlines.values().removeIf(deadline -> deadline <= now.get());
        assertThat(cache.size()).isEqualTo(deadlines.size());
      }
    }
  }

  @Test
  void anExpiredEntryThatAPutReplacesCountsAsAnExpiry() {
    try (OffHeapCache cache = cacheOf(MIB).expireAfterWrite(MINUTE).build()) {
      cache.put(key(1), key(1));
      for (int i = 0; i < 10; i++) {
        cache.put(key(1), key(2));
        pass(MINUTE);
        cache.put(key(1), key(3));
      }
      assertThat(cache.stats().expiries()).isEqualTo(10);
    }
  }

  @Test
  void aShardIsSearchedOnceForManyDeadlines() {
    List<Long> deadlines = new SplittableRandom(1).longs(800, 0, 1 << 30).boxed().toList();
    ExpiryQueue queue = new ExpiryQueue(new TreeSet<>(), 0);
    deadlines.forEach(deadline -> queue.add(deadline, 0));
    int searches = 0;
    for (long due : new TreeSet<>(deadlines)) {
      assertThat(queue.earliest()).isEqualTo(due);
      if (queue.horizon() > due) {
        queue.poll();
      } else {
        searches++;
        queue.reset(Entry.NEVER);
        deadlines.stream().filter(later -> later > due).forEach(later -> queue.add(later, 0));
      }
    }
    assertThat(searches).isLessThanOrEqualTo(800 / 32);
  }

  @Test
  void theMemoryOfScatteredExpiredEntriesGoesBack() {
    try (OffHeapCache cache = cacheOf(64 * MIB).build()) {
      LongStream.range(0, 200_000)
          .forEach(
              number ->
                  cache.put(
                      key(number),
                      Caches.value(number, 200),
                      MINUTE.multipliedBy(number % 20 == 0 ? 9 : 1)));
      pass(MINUTE);
      Concurrently.await("it has gone back", () -> cache.heap().stats().residentBytes() < 8 * MIB);
      LongStream.range(0, 10_000)
          .forEach(i -> assertThat(cache.get(key(20 * i))).isEqualTo(Caches.value(20 * i, 200)));
    }
  }

  @Test
  void noLifetimeGrowsWhenTheClockStepsBack(@TempDir Path folder) {
    OffHeapCache.Builder builder =
        cacheOf(MIB).file(folder.resolve("cache")).expireAfterWrite(MINUTE.multipliedBy(5));
    try (OffHeapCache cache = builder.build()) {
      cache.put(key(1), key(1));
      pass(Duration.ofHours(-1));
      assertThat(cache.lifetimeLeft(key(1))).contains(MINUTE.multipliedBy(5));
      pass(MINUTE.multipliedBy(5));
      assertThat(cache.get(key(1))).isNull();
      cache.put(key(2), key(2));
    }
    try (OffHeapCache cache = builder.build()) {
      assertThat(cache.lifetimeLeft(key(2))).contains(MINUTE.multipliedBy(5));
    }
  }

  @Test
  void eachUseRenewsAnEntryButNotPastItsLifetime() {
    try (OffHeapCache cache = cacheOf(MIB).expireAfterAccess(MINUTE).build()) {
      cache.put(key(1), key(1), Duration.ofSeconds(270));
      cache.put(key(2), key(2));
      List<Runnable> uses =
          List.of(
              () -> cache.get(key(1)),
              () -> cache.pin(key(1)).close(),
              () -> cache.compute(key(1), value -> value),
              () -> cache.getAll(List.of(key(1))));
      for (Runnable use : uses) {
        pass(Duration.ofSeconds(50));
        use.run();
        cache.containsKey(key(2));
        assertThat(cache.lifetimeLeft(key(1))).contains(MINUTE);
      }
      assertThat(cache.containsKey(key(2))).isFalse();
      pass(Duration.ofSeconds(50));
      assertThat(cache.get(key(1))).isNotNull();
      assertThat(cache.lifetimeLeft(key(1))).contains(Duration.ofSeconds(20));
    }
  }

  @Test
  void anIdleTimeOutlastsARestartAndReachesOlderEntries(@TempDir Path folder) {
    OffHeapCache.Builder builder = cacheOf(MIB).file(folder.resolve("cache"));
    try (OffHeapCache cache = builder.build()) {
      cache.put(key(1), key(1));
      cache.put(key(2), key(2), Duration.ofDays(1));
    }
    try (OffHeapCache cache = builder.expireAfterAccess(MINUTE).build()) {
      cache.put(key(3), key(3), Duration.ofSeconds(130));
      pass(Duration.ofSeconds(50));
      assertThat(cache.getAll(List.of(key(1), key(2), key(3))))
          .containsExactly(key(1), key(2), key(3));
      cache.copyTo(folder.resolve("copy"));
    }
    try (OffHeapCache cache = builder.file(folder.resolve("copy")).build()) {
      pass(Duration.ofSeconds(50));
      assertThat(cache.getAll(List.of(key(1), key(2), key(3)))).containsExactly(null, null, key(3));
      assertThat(cache.lifetimeLeft(key(3))).contains(Duration.ofSeconds(30));
    }
  }
}
