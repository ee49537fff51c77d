package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static dev.heapsmith.cache.Caches.value;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OffHeapCacheTest {
  private final AtomicLong now = new AtomicLong();

  @AutoClose
  private final OffHeapCache cache =
      Caches.of("slab", 16 * MIB)
          .expireAfterWrite(Duration.ofMinutes(5))
          .clock(() -> Instant.ofEpochMilli(now.get()))
          .build();

  private void fill(int from, int count, int size) {
    IntStream.range(from, from + count).forEach(number -> cache.put(key(number), new byte[size]));
  }

  @Test
  void anEntryLastsForTheDefaultOrItsOwnLifetime() {
    cache.put(key(1), key(1));
    cache.put(key(2), key(2), Duration.ofMinutes(6));
    cache.put(key(3), key(3), ChronoUnit.FOREVER.getDuration());
    now.set(Duration.ofMinutes(5).toMillis() - 1);
    assertThat(cache.get(key(1))).isNotNull();
    now.incrementAndGet();
    assertThat(cache.get(key(1))).isNull();
    assertThat(cache.get(key(2))).isNotNull();
    now.set(Long.MAX_VALUE / 2);
    assertThat(cache.pin(key(2))).isNull();
    assertThat(cache.get(key(3))).isNotNull();
    assertThat(cache.stats()).isEqualTo(new CacheStats(3, 2, 3, 0, 2, 0));
  }

  @Test
  void expiredEntriesAndTheirIndexGoUnasked() {
    fill(0, 100_000, 10);
    now.set(Duration.ofHours(1).toMillis());
    Concurrently.await("they have gone", () -> cache.heap().stats().liveBlocks() == 1);
    assertThat(List.of(cache.size(), cache.stats().expiries())).containsExactly(0L, 100_000L);
  }

  @Test
  void whatIsTooLargeIsRefusedAndCostsNothing() {
    fill(0, 200_000, 100);
    cache.put(key(1), key(1));
    CacheStats before = cache.stats();
    assertThatThrownBy(() -> cache.put(key(1), new byte[15 * MIB]))
        .isInstanceOf(HeapExhaustedException.class)
        .hasMessageContaining("TOO_LARGE");
    assertThatThrownBy(() -> cache.put(MemorySegment.ofArray(new byte[MIB]), MemorySegment.NULL))
        .isInstanceOf(IllegalArgumentException.class);
    assertThat(cache.stats()).isEqualTo(before);
    assertThat(cache.get(key(1))).isEqualTo(key(1));
  }

  @Test
  void theLargestValueFitsIntoAFullCache() {
    fill(0, 200_000, 100);
    byte[] largest = value(1, 14 * MIB - 17 * KIB);
    cache.put(key(-1), largest);
    assertArrayEquals(largest, cache.get(key(-1)));
  }

  @Test
  void aLargePutEvictsAboutItsOwnSize() {
    fill(0, 200_000, 100);
    long before = cache.size();
    cache.put(key(-1), new byte[MIB]);
    assertThat((before - cache.size()) * 128).isLessThan(3 * MIB);
  }

  @Test
  void keysThatAreHitOutlastAScan() {
    fill(0, 10_000, 100);
    IntStream.range(0, 10_000).forEach(number -> cache.get(key(number)));
    fill(10_000, 500_000, 100);
    assertThat(IntStream.range(0, 10_000).filter(number -> cache.get(key(number)) != null).count())
        .isGreaterThan(9000);
  }

  @Test
  void aLowerLimitIsMetHoweverItIsSet() {
    fill(0, 200_000, 100);
    cache.setMaxSize(8 * MIB);
    assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(8 * MIB);
    assertThat(cache.size()).isGreaterThan(40_000);
    cache.heap().reconfigure(config -> config.maxSize(2 * MIB));
    Concurrently.await("it has shrunk", () -> cache.heap().stats().reservedBytes() <= 2 * MIB);
    cache.setMaxSize(64 * MIB);
    fill(0, 200_000, 100);
    assertThat(cache.size()).isEqualTo(200_000);
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aMuchLowerLimitKeepsItsShareOfEntriesOfManySizes(String type) {
    try (OffHeapCache mixed = Caches.of(type, 64 * MIB).build()) {
      IntStream.range(0, 500_000).forEach(number -> mixed.put(key(number), new byte[number % 200]));
      long size = mixed.size();
      mixed.setMaxSize(16 * MIB);
      assertThat(mixed.size()).isGreaterThan(size / 8);
    }
  }

  @Test
  void twoThreadsMayCloseADebugCacheAtOnce() {
    for (int round = 0; round < 300; round++) {
      OffHeapCache debugged =
          OffHeapCache.builder(
                  HeapConfig.builder("cache").maxSize(MIB).option("debug", true).build())
              .build();
      debugged.put(key(1), key(2));
      Concurrently.run(2, _ -> debugged.close());
      assertThatThrownBy(() -> debugged.get(key(1))).isInstanceOf(IllegalStateException.class);
    }
  }

  @Test
  void aLoadDoesNotUndoWhatOvertookIt() {
    List<Runnable> changes =
        List.of(() -> cache.remove(key(1)), cache::clear, () -> cache.put(key(1), key(2)));
    for (Runnable change : changes) {
      cache.get(
          key(1),
          _ -> {
            change.run();
            return key(0);
          });
      assertThat(cache.get(key(1))).isEqualTo(change == changes.getLast() ? key(2) : null);
    }
    assertThatThrownBy(() -> cache.get(key(3), key -> cache.get(key, _ -> key)))
        .hasMessageContaining("its own key");
  }

  @Test
  void keysThatCollideInJavasHashAreSpread() {
    KeyHash hashes = new KeyHash(1);
    List<byte[]> keys =
        IntStream.range(1 << 14, 1 << 15)
            .mapToObj(bits -> Integer.toBinaryString(bits).replace("0", "Aa").replace("1", "BB"))
            .map(Codec.STRING::encode)
            .toList();
    assertThat(keys.stream().map(Arrays::hashCode).distinct()).hasSize(1);
    assertThat(keys.stream().map(key -> (char) hashes.of(key)).distinct())
        .hasSizeGreaterThan(14_000);
    assertThat(new KeyHash(2).of(keys.getFirst())).isNotEqualTo(hashes.of(keys.getFirst()));
  }

  @Test
  void aTypedViewSharesTheEntries() {
    TypedCache<String, Long> counts = cache.typed(Codec.STRING, Codec.LONG);
    counts.put("größe", 7L);
    assertThat(counts.get("other", key -> (long) key.length())).isEqualTo(5);
    assertThat(cache.get(Codec.STRING.encode("größe"))).isEqualTo(key(7));
    assertThatThrownBy(() -> counts.put("\uD800", 1L)).isInstanceOf(IllegalArgumentException.class);
    assertThat(counts.remove("other")).isTrue();
    Map<String, Long> all = new HashMap<>();
    counts.forEach(all::put);
    assertThat(all).isEqualTo(Map.of("größe", 7L));
  }

  @Test
  void getAllAnswersInOrderWithNullForAMiss() {
    TypedCache<Long, Long> squares = cache.typed("squares", Codec.LONG, Codec.LONG);
    LongStream.range(0, 50).forEach(number -> squares.put(2 * number, 4 * number * number));
    List<Long> keys = LongStream.range(0, 100).boxed().toList().reversed();
    assertThat(squares.getAll(keys))
        .isEqualTo(keys.stream().map(key -> key % 2 == 0 ? key * key : null).toList());
    assertThat(List.of(cache.stats().hits(), cache.stats().misses())).containsExactly(50L, 50L);
  }

  @Test
  void aClosedCacheRefusesEveryCall() {
    cache.put(key(1), key(1));
    Pin pin = cache.pin(key(1));
    cache.close();
    Stream.<Runnable>of(
            () -> cache.get(key(1)),
            () -> cache.get(key(2)),
            () -> cache.pin(key(1)),
            () -> cache.put(key(1), key(1)),
            () -> cache.remove(key(1)),
            cache::clear,
            () -> pin.segment().get(JAVA_BYTE, 0))
        .forEach(call -> assertThatThrownBy(call::run).isInstanceOf(IllegalStateException.class));
    pin.close();
    assertThat(cache.heap().stats().reservedBytes()).isZero();
  }

  @Test
  void itsHeapCannotBeTurnedAgainstIt() {
    Stream.<Consumer<HeapConfig.Builder>>of(
            config -> config.option("on-failure", "return-null"), config -> config.maxSize(1000))
        .forEach(
            change ->
                assertThatThrownBy(() -> cache.heap().reconfigure(change))
                    .isInstanceOf(HeapConfigException.class));
    assertThatThrownBy(cache.heap()::openArena).isInstanceOf(UnsupportedOperationException.class);
    fill(0, 200_000, 100);
    assertThat(cache.stats().evictions()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(ints = {32 * KIB, 50_001, MIB})
  void aSmallCacheTakesTheLargestEntryThatItAllows(int limit) {
    try (OffHeapCache small = Caches.of("slab", limit).build()) {
      IntStream.range(0, 5000).forEach(number -> small.put(key(number), new byte[100]));
      byte[] largest = new byte[limit - limit / 8 - 16 * KIB];
      assertThatThrownBy(() -> small.put(new byte[1], largest)).hasMessageContaining("TOO_LARGE");
      small.put(new byte[0], largest);
      assertThat(small.get(new byte[0])).hasSameSizeAs(largest);
    }
  }

  @Test
  void aValueBeyondWhatTheSourceHasEvictsNothing() {
    MemorySource disk = MemorySources.of(Arena.ofAuto().allocate(2 * MIB, 16));
    MemorySource ofUnknownSize =
        new MemorySource() {
          @Override
          public MemorySegment acquire(long size, long alignment) {
            return disk.acquire(size, alignment);
          }

          @Override
          public void release(MemorySegment chunk) {
            disk.release(chunk);
          }
        };
    try (OffHeapCache small =
        OffHeapCache.builder(
                HeapConfig.builder("small").maxSize(32 * MIB).source(ofUnknownSize).build())
            .build()) {
      small.put(key(1), key(1));
      assertThatThrownBy(() -> small.put(key(2), new byte[4 * MIB]))
          .isInstanceOf(HeapExhaustedException.class);
      assertThat(small.size()).isOne();
    }
  }

  @Test
  void underDebugItsEntriesAreNoLeaks() {
    OffHeapCache debugged = Caches.of("debug", MIB).build();
    debugged.put(key(1), key(1));
    debugged.close();
    assertThat(DebugHeap.of(debugged.heap()).leaks().isEmpty()).isTrue();
  }

  @Test
  void aCacheNeedsALimit() {
    assertThatThrownBy(OffHeapCache.builder(HeapConfig.builder("open").build())::build)
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("max-size");
  }
}
