package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.file.Inspection;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Files whose limit or {@code min-size} changes, while they are closed or open. */
class FileLimitsTest extends InAFile {
  private static final int SLIDE = 88;
  private static final int BLOCKS = 4096;
  private static final int MARKS_OF_8_MIB = BLOCKS + (8 << 20);

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "pool"})
  void aSparseCacheKeepsAllUnderALowerLimitThatIsItsMinSizeToo(String type) {
    Set<Long> keys;
    try (OffHeapCache cache =
        OffHeapCache.builder(Configs.of(type, 9300).maxSize(8 * MIB).build()).file(file).build()) {
      put(cache, 800, 9216);
      LongStream.range(0, 800)
          .filter(key -> key % 20 != 0)
          .forEach(key -> cache.remove(Longs.toByteArray(key)));
      keys = checkedKeys(cache);
    }
    try (OffHeapCache cache =
        OffHeapCache.builder(Configs.of(type, 9300).minSize(3_000_001).maxSize(3_000_001).build())
            .file(file)
            .build()) {
      assertThat(checkedKeys(cache)).isNotEmpty().isEqualTo(keys);
      assertThat(cache.heap().stats().reservedBytes()).isBetween(2_990_000L, 3_000_001L);
    }
  }

  @Test
  void aSmallerLimitKeepsWhatFitsIt() throws IOException {
    Map<Long, Long> live;
    try (Handles handles = Handles.open(file, config("slab", 16 * MIB))) {
      long[] all = mallocUntilFull(handles, 1000);
      assertThat(all.length * 1024L).isGreaterThan(15 * MIB);
      for (int i = 0; i < all.length; i++) {
        if (i % 8 == 0) {
          filled(handles, all[i]);
        } else {
          handles.free(all[i]);
        }
      }
      live = checkedSizes(handles);
    }
    byte[] before = Files.readAllBytes(file);
    assertThatThrownBy(() -> Handles.open(file, config("slab", MIB)))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining(file.toString());
    assertThat(Arrays.equals(Files.readAllBytes(file), before)).isTrue();
    try (Handles handles = Handles.open(file, config("slab", 3 * MIB))) {
      assertThat(checkedSizes(handles)).isEqualTo(live);
      assertThat(handles.stats().reservedBytes()).isLessThanOrEqualTo(3 * MIB);
      assertThatThrownBy(() -> handles.reconfigure(change -> change.maxSize(17 * MIB)))
          .hasMessageContaining("opened again");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void scatteredBlocksOfAllSizesFitALimitATenthAboveTheirBytes(String type) throws IOException {
    for (int seed = 0; seed < 10; seed++) {
      Files.deleteIfExists(file);
      RandomGenerator random = new SplittableRandom(seed);
      Map<Long, Long> live;
      long used;
      try (Handles handles = Handles.open(file, config(type, 4 * MIB))) {
        Arrays.stream(
                untilRefused(
                    () ->
                        handles.tryMalloc(
                            random.nextInt(16 << random.nextInt(11)),
                            random.nextInt(50) == 0 ? 256 : 16)))
            .forEach(handle -> handles.free(random.nextBoolean() ? handle : 0));
        fillAll(handles);
        live = checkedSizes(handles);
        used = handles.stats().usedBytes();
      }
      try (Handles handles = Handles.open(file, config(type, used + used / 10))) {
        assertThat(checkedSizes(handles)).isEqualTo(live);
        assertThat(handles.stats().reservedBytes()).isLessThanOrEqualTo(used + used / 10);
      }
    }
  }

  @Test
  void noRequestFailsForALimitThatIsRefused() {
    try (Handles handles = Handles.open(file, config("pool", 4 * MIB))) {
      Concurrently.run(
          2,
          thread -> {
            for (int round = 0; round < 1000; round++) {
              if (thread == 0) {
                assertThatThrownBy(
                        () ->
                            handles.reconfigure(
                                change -> change.maxSize(KIB).option("reserve", 1000)))
                    .hasMessageContaining("cannot reserve");
              } else {
                handles.free(handles.malloc(8));
                handles.trim();
              }
            }
          });
    }
  }

  @Test
  void aLimitAndAMinSizeRiseInOneChange() {
    Handles.open(file, config("tlsf", 4 * MIB)).close();
    try (Handles handles = Handles.open(file, config("tlsf", MIB))) {
      handles.reconfigure(change -> change.maxSize(4 * MIB).minSize(3 * MIB));
      assertThat(handles.stats().reservedBytes()).isGreaterThanOrEqualTo(3 * MIB);
    }
  }

  /** Returns the handle of a file's one block, which lies above a gap of 2 KiB. */
  private long blockAboveANarrowGap(String type, long size) {
    try (Handles handles = Handles.open(file, config(type + " min-size=8m", 8 * MIB))) {
      long below = handles.malloc(2 * KIB - Records.LEAD);
      long handle = filled(handles, handles.malloc(size));
      handles.free(below);
      return handle;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aBlockThatIsWiderThanTheGapBelowItFitsALimitOfItsOwnBytes(String type) {
    long handle = blockAboveANarrowGap(type, 3 * MIB - Records.LEAD);
    try (Handles handles = Handles.open(file, config(type, 3 * MIB))) {
      assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
    }
  }

  /** Returns a number with its check, as the header notes a slide. */
  private static long sealed(long value) {
    return value | ((value * 0x9E3779B97F4A7C15L) >>> 44 << 44);
  }

  /** Returns the file as a kill would leave it now. */
  private byte[] asIfKilled() throws IOException {
    try (Handles _ = Handles.open(file, config("tlsf", 8 * MIB))) {
      return ofNoKnownFile(Files.readAllBytes(file));
    }
  }

  @ParameterizedTest
  @CsvSource({"16, 5A, 0", "16, 0, 0", "16, 0, 5A", "2064, 0, 5A", "10016, 0, 5A"})
  @EnabledOnOs(OS.LINUX)
  void aSlideThatAKillHasInterruptedIsFinished(int done, String oldMark, String newMark)
      throws IOException {
    long handle = blockAboveANarrowGap("tlsf", 10_000);
    byte[] bytes = asIfKilled();
    ByteBuffer killed = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    killed.put(BLOCKS, bytes.clone(), BLOCKS + 2048, done);
    killed.putLong(SLIDE, sealed(BLOCKS)).putLong(SLIDE + 8, sealed(BLOCKS + 2048));
    killed.putLong(SLIDE + 16, sealed(done));
    killed.put(MARKS_OF_8_MIB + 2048 / 32, Byte.parseByte(oldMark, 16));
    killed.put(MARKS_OF_8_MIB, Byte.parseByte(newMark, 16));
    Files.write(file, bytes);
    for (long limit : new long[] {10_016, 8 * MIB}) {
      try (Handles handles = Handles.open(file, config("tlsf", limit))) {
        assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
      }
    }
    Files.write(file, leftOpen(bytes, 42));
    try (Handles handles = Handles.salvage(file, config("tlsf", MIB))) {
      assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
    }
    for (int word = 0; word < 3; word++) {
      long flipped = killed.getLong(SLIDE + 8 * word) ^ 0x100;
      for (long wrong :
          new long[] {flipped, -16, sealed(8), sealed(8 * MIB + 4080), sealed(1L << 43)}) {
        assertRefused(
            ByteBuffer.wrap(bytes.clone())
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(SLIDE + 8 * word, wrong)
                .array(),
            "header is damaged",
            () -> Handles.open(file, config("tlsf", MIB)));
      }
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aCopyThatAKillHasLeftDoesNotCountAgainstALowerLimit() throws IOException {
    long handle = blockAboveANarrowGap("tlsf", MIB - Records.LEAD);
    byte[] bytes = asIfKilled();
    ByteBuffer killed = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    killed.put(BLOCKS + (2 << 20), bytes, BLOCKS + 2048, 1 << 20);
    killed.put(MARKS_OF_8_MIB + (2 << 20) / 32, (byte) 0x5A);
    Files.write(file, bytes);
    assertThat(Inspection.of(file).blocks()).isEqualTo(2);
    try (Handles handles = Handles.open(file, config("tlsf", MIB))) {
      assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aLowerLimitThatOnlyTheIndexLayBeyondCostsACacheNoMoreThanItsShare(String type) {
    try (OffHeapCache cache = cache(type, 16 * MIB, 0)) {
      put(cache, 150_000, 24);
    }
    for (long limit = 4_000_000; limit > 2_000_000; limit -= 605_000) {
      try (OffHeapCache cache = cache(type, limit, 0)) {
        assertThat(cache.size()).isGreaterThan(limit / (48 + 22));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aCacheComesBackWholeUnderTheLimitThatItWasLoweredTo(String type) {
    long size;
    try (OffHeapCache cache = cache(type, 16 * MIB, 0)) {
      put(cache, 300_000, 8);
      cache.setMaxSize(9 * MIB / 2);
      LongStream.range(0, 300_000).forEach(key -> cache.put(Longs.toByteArray(~key), new byte[8]));
      size = cache.size();
    }
    try (OffHeapCache cache = cache(type, 9 * MIB / 2, 0)) {
      assertThat(cache.size()).isEqualTo(size);
    }
  }

  @Test
  void expiredEntriesTakeNoRoomFromLiveOnesUnderALowerLimit() {
    try (OffHeapCache cache = cache("slab", 16 * MIB, 0)) {
      for (long key = 0; key < 9000; key++) {
        cache.put(
            Longs.toByteArray(key), bytesOf(key, 1000), Duration.ofMillis(key < 8000 ? 1 : 2));
      }
    }
    try (OffHeapCache cache = cache("slab", 4 * MIB, 1)) {
      assertThat(checkedKeys(cache)).hasSize(1000);
      assertThat(cache.stats().expiries()).isEqualTo(8000);
      assertThat(cache.stats().evictions()).isZero();
    }
  }

  @Test
  void aMinSizeThatEndsAmongTheShardsCostsNoEntry() {
    try (OffHeapCache cache = cache("tlsf", 4 * MIB, 0)) {
      put(cache, 50_000, 8);
    }
    long size;
    try (OffHeapCache cache = cache("tlsf", MIB, 0)) {
      size = cache.size();
    }
    for (int minSize = 1_000_000; minSize < 1_010_000; minSize += 3000) {
      try (OffHeapCache cache = cache("tlsf min-size=" + minSize, MIB, 0)) {
        assertThat(cache.size()).isEqualTo(size);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"slab, 2", "tlsf, 2", "slab, 16", "tlsf, 16"})
  void aCacheThatHasComeBackKeepsItsShareOfALoweredLimit(String type, int divisor) {
    try (OffHeapCache cache = cache(type, 32 * MIB, 0)) {
      put(cache, 70_000, 500);
    }
    try (OffHeapCache cache = cache(type, 32 * MIB, 0)) {
      long share = cache.size() / divisor;
      cache.setMaxSize(32 * MIB / divisor);
      assertThat(cache.size()).isGreaterThan(share / 2);
    }
  }

  @Test
  void aLimitThatLeavesACacheOnlyItsMinSizeDoesNotEmptyIt() {
    try (OffHeapCache cache = cache("slab min-size=256k", 2 * MIB, 0)) {
      put(cache, 20_000, 100);
      cache.setMaxSize(MIB);
      assertThat(cache.size()).isGreaterThan(500);
      assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(MIB);
    }
  }

  @Test
  void keptChunksAllOverAFileGiveWayToALargeBlock() {
    try (Handles handles = Handles.open(file, config("tlsf chunk-size=64k", MIB))) {
      long[] all = LongStream.generate(() -> handles.tryMalloc(60_000)).limit(16).toArray();
      IntStream.range(0, 16).filter(i -> i % 4 != 0).forEach(i -> handles.free(all[i]));
      handles.trim();
      handles.reconfigure(change -> change.minSize(256 * KIB));
      IntStream.range(0, 4).forEach(i -> handles.free(all[4 * i]));
      assertThat(handles.tryMalloc(500_000)).isNotZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "slab min-size=1m", "tlsf min-size=1m"})
  void aCacheWhoseFileHasHadALargerLimitComesBackFull(String type) {
    long size = 0;
    for (int run = 0; run < 5; run++) {
      long limit = run == 0 ? 4 * MIB : MIB;
      try (OffHeapCache cache = cache(type, limit, 0)) {
        assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(limit);
        assertThat(cache.size()).isGreaterThanOrEqualTo(run == 1 ? size / 5 : size);
        new Random(run)
            .longs(100_000)
            .forEach(key -> cache.put(Longs.toByteArray(key), new byte[(int) (key & 15)]));
        size = cache.size();
      }
    }
  }
}
