package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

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
    "pool block-size=1024, 32, 8192",
    "pool block-size=1024, 128, 1024"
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
  @ValueSource(ints = {4, 16, 18, 24, 50})
  void oneLargeEntryDoesNotLeaveALoweredCacheEmpty(int mebibytes) {
    try (OffHeapCache cache = filled(open("slab", 64 * MIB, false), 1000)) {
      cache.put(key(-1), new byte[15 * MIB]);
      cache.setMaxSize((long) mebibytes * MIB);
      assertThat(shareInUse(cache)).isGreaterThan(0.85);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {5000, 5120, 6000})
  void smallEntriesInTheChunkOfAFormerLargeOneOutlastAChangeOfTheLimit(long kibibytes) {
    try (OffHeapCache cache = open("tlsf", 5 * MIB, false)) {
      cache.put(key(-1), new byte[3 * MIB]);
      LongStream.range(0, 500).forEach(number -> cache.put(key(number), new byte[1000]));
      // A frozen cache has to use that chunk for any entry.
      cache.heap().freeze();
      cache.remove(key(-1));
      LongStream.range(0, 5000).forEach(number -> cache.put(key(number), new byte[1000]));
      cache.heap().unfreeze();
      LongStream.range(0, 10_000).forEach(number -> cache.put(key(number), new byte[1000]));
      long before = cache.size();
      cache.setMaxSize(kibibytes * KIB);
      assertThat((double) cache.size()).isGreaterThan(0.9 * (double) before);
    }
  }

  @Test
  void smallEntriesDoNotTakeOverALargeEntrysChunk() {
    try (OffHeapCache cache = open("tlsf", 4 * MIB, false)) {
      cache.put(key(-1), new byte[3 * MIB]);
      cache.remove(key(-1));
      cache.put(key(-1), new byte[3 * MIB - 100 * KIB]);
      filled(cache, 1000).remove(key(-1));
      LongStream.range(0, 10_000).forEach(number -> cache.put(key(number), new byte[1000]));
      cache.setMaxSize(3000 * KIB);
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLargeEntryHasAChunkToItselfAfterARestart(boolean isRemoved) {
    try (OffHeapCache cache = open("tlsf", 8 * MIB, true)) {
      cache.put(key(-1), new byte[4 * MIB]);
      LongStream.range(0, 3000).forEach(number -> cache.put(key(number), new byte[1000]));
      cache.remove(key(0));
    }
    try (OffHeapCache cache = open("tlsf", 8 * MIB, true)) {
      if (isRemoved) {
        cache.remove(key(-1));
        LongStream.range(0, 10_000).forEach(number -> cache.put(key(number), new byte[1000]));
      }
      cache.setMaxSize(isRemoved ? 4000 * KIB : 5 * MIB);
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
    }
  }

  @Test
  void underDebugAPutThatPinsRefuseHasEvictedNothing() {
    try (OffHeapCache cache = open("tlsf debug=true debug-stack-depth=0", 36 * KIB, false)) {
      List<Pin> pins = new ArrayList<>();
      int refused = 0;
      for (long number = 0; number < 2000; number++) {
        long evictions = cache.stats().evictions();
        try {
          cache.put(key(number), new byte[(int) (number * number % 41)]);
          if (number % 15 == 0 && pins.size() < 40) {
            pins.add(cache.pin(key(number)));
          }
        } catch (HeapExhaustedException e) {
          refused++;
          assertThat(cache.stats().evictions()).isEqualTo(evictions);
        }
      }
      assertThat(refused).isPositive();
      pins.forEach(Pin::close);
    }
  }

  @Test
  void underDebugALoweredLimitKeepsItsShareOfTheEntries() {
    try (OffHeapCache cache =
        filled(open("slab debug=true debug-stack-depth=0", 64 * MIB, false), 1000)) {
      long size = cache.size();
      cache.setMaxSize(4 * MIB);
      assertThat(cache.size()).isGreaterThan(size / 16 * 3 / 4);
    }
  }

  /** At every moment some pins are open in each chunk, but none stays open. */
  @ParameterizedTest
  @CsvSource({
    "slab, false, 8192",
    "tlsf, true, 8192",
    "slab, false, 200",
    "pool block-size=1024, false, 8192"
  })
  void aLoweredLimitIsMetWhilePinsComeAndGo(String heap, boolean inFile, long kibibytes) {
    try (OffHeapCache cache = filled(open(heap, 32 * MIB, inFile), 1000)) {
      Deque<Pin> pins = new ArrayDeque<>();
      AtomicLong number = new AtomicLong();
      Runnable renewPins =
          () -> {
            int former = pins.size();
            for (int i = 0; i < 2000; i++) {
              byte[] key = key(number.addAndGet(13) % 30_000);
              if (number.get() > 26_000 && i % 50 == 0) {
                cache.put(key, new byte[1000]);
              }
              Optional.ofNullable(cache.pin(key)).ifPresent(pins::add);
            }
            IntStream.range(0, former).forEach(_ -> pins.remove().close());
          };
      renewPins.run();
      cache.setMaxSize(kibibytes * KIB);
      Concurrently.await(
          "the limit is met",
          () -> {
            renewPins.run();
            return cache.heap().stats().reservedBytes() <= kibibytes * KIB;
          });
      pins.forEach(Pin::close);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void putsGoOnWhileAPinHoldsAChunkAboveTheLimit(boolean inFile) {
    try (OffHeapCache cache = filled(open("tlsf chunk-size=2m", 32 * MIB, inFile), 1000);
        Pin _ =
            LongStream.range(0, 100)
                .mapToObj(number -> cache.pin(key(number)))
                .filter(Objects::nonNull)
                .findFirst()
                .orElseThrow()) {
      cache.setMaxSize(MIB);
      long moved = cache.heap().stats().movedBytes();
      LongStream.range(0, 40_000).forEach(number -> cache.put(key(~number), new byte[16]));
      assertThat(shareInUse(cache)).isGreaterThan(0.9);
      assertThat(cache.heap().stats().movedBytes() - moved).isLessThan(2L * MIB);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPutGetsTheRoomOfAPinThatHasJustClosed(boolean inFile) {
    try (OffHeapCache cache = open("slab", 32 * MIB, inFile)) {
      cache.put(key(1), new byte[20 * MIB]);
      try (Pin _ = cache.pin(key(1))) {
        cache.setMaxSize(19 * MIB);
      }
      cache.put(key(2), new byte[15 * MIB]);
      assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(19 * MIB);
    }
  }

  @Test
  void aCacheStaysNearlyFullWhenItsEntriesBecomeLarger() {
    try (OffHeapCache cache = filled(open("slab", 32 * MIB, false), 200)) {
      LongStream.range(1 << 20, 200_000 + (1 << 20))
          .forEach(number -> cache.put(key(number), new byte[200]));
      for (int number = 0; number < 20_000; number++) {
        cache.put(key(~number), new byte[3000]);
        if (number % 500 == 0) {
          assertThat(shareInUse(cache)).as("after %s puts", number).isGreaterThan(0.85);
        }
      }
    }
  }

  @Test
  void aPutAboveWhatTheParentCouldGiveEvictsNothing() {
    try (Heap parent = Heaps.create(HeapConfig.builder("parent").maxSize(8 * MIB).build());
        OffHeapCache cache = filled(childOf(parent), 1000)) {
      long size = cache.size();
      assertThrows(HeapExhaustedException.class, () -> cache.put(key(-1), new byte[10 * MIB]));
      assertThat(cache.size()).isEqualTo(size);
    }
  }

  @Test
  void aPutAboveWhatASiblingHasLeftEvictsNothing() {
    try (Heap parent = Heaps.create(HeapConfig.builder("parent").maxSize(16 * MIB).build());
        OffHeapCache cache = childOf(parent)) {
      long _ = parent.malloc(12 * MIB);
      long size = filled(cache, 1000).size();
      assertThrows(HeapExhaustedException.class, () -> cache.put(key(-1), new byte[6 * MIB]));
      assertThat(cache.size()).isEqualTo(size);
    }
  }

  @Test
  void aParentsHandlerMayLowerTheLimitOfTheCacheThatHasFilledIt() {
    try (Heap parent = Heaps.create(HeapConfig.builder("parent").maxSize(8 * MIB).build());
        OffHeapCache cache = childOf(parent)) {
      parent.reconfigure(
          change ->
              change.errorHandler(
                  _ -> {
                    cache.setMaxSize(2 * MIB);
                    return HeapErrorHandler.Action.TRY_AGAIN;
                  }));
      assertThat(filled(cache, 1000).heap().stats().reservedBytes()).isLessThanOrEqualTo(2 * MIB);
    }
  }

  private static OffHeapCache childOf(Heap parent) {
    return OffHeapCache.builder(
            HeapConfig.builder("child").maxSize(64 * MIB).source(MemorySources.of(parent)).build())
        .build();
  }

  @Test
  void aSourceThatGivesOnlySmallChunksDoesNotCostTheWholeCache() {
    MemorySource system = MemorySources.operatingSystem();
    MemorySource stingy =
        new MemorySource() {
          @Override
          public MemorySegment acquire(long size, long alignment) {
            return size > MIB ? null : system.acquire(size, alignment);
          }

          @Override
          public void release(MemorySegment chunk) {
            system.release(chunk);
          }
        };
    try (OffHeapCache cache =
        filled(
            OffHeapCache.builder(
                    HeapConfig.builder("stingy").maxSize(32 * MIB).source(stingy).build())
                .build(),
            1000)) {
      assertThrows(HeapExhaustedException.class, () -> cache.put(key(-1), new byte[2 * MIB]));
      assertThat(shareInUse(cache)).isGreaterThan(0.7);
    }
  }

  @Test
  void aPutThatNoChunkOfAFrozenCacheCouldHoldEvictsNothing() {
    try (OffHeapCache cache = filled(open("slab", 32 * MIB, false), 1000)) {
      long size = cache.size();
      cache.heap().freeze();
      assertThrows(HeapExhaustedException.class, () -> cache.put(key(-1), new byte[3 * MIB / 2]));
      assertThat(cache.size()).isEqualTo(size);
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
  void theIndexShrinksWithALoweredLimit() {
    try (OffHeapCache lowered = filled(open("slab", 128 * MIB, false), 100);
        OffHeapCache built = open("slab", 48 * MIB, false)) {
      lowered.setMaxSize(48 * MIB);
      for (long number = 1; number <= 400_000; number++) {
        lowered.put(key(-number), new byte[100]);
        built.put(key(-number), new byte[100]);
      }
      assertThat((double) lowered.size()).isGreaterThan(0.97 * built.size());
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
