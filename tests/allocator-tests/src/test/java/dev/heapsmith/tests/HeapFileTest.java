package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.CRC32C;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Handles and caches in a file, from one run to the next. */
class HeapFileTest {
  private static final int BOOT = 32;
  private static final int HEADER_SUM = 48;
  private static final int SLIDE = 88;
  private static final int BLOCKS = 4096;
  private static final int MARKS_OF_8_MIB = BLOCKS + (8 << 20);

  @TempDir Path folder;
  private Path file;

  @BeforeEach
  void nameTheFile() {
    file = folder.resolve("a heap");
  }

  private static HeapConfig config(String type, long limit) {
    return Configs.of(type, 3000).maxSize(limit).build();
  }

  private static byte[] bytesOf(long seed, long size) {
    byte[] bytes = new byte[(int) size];
    new SplittableRandom(seed).nextBytes(bytes);
    return bytes;
  }

  private static long filled(Handles handles, long handle) {
    handles.write(handle, 0, bytesOf(handle, handles.sizeOf(handle)));
    return handle;
  }

  private static Map<Long, Long> checkedSizes(Handles handles) {
    Map<Long, Long> sizes = new HashMap<>();
    handles.forEach(
        handle -> {
          try (Pin pin = handles.pin(handle)) {
            assertThat(
                    pin.segment()
                        .mismatch(MemorySegment.ofArray(bytesOf(handle, handles.sizeOf(handle)))))
                .isEqualTo(-1);
            sizes.put(handle, pin.segment().byteSize());
          }
        });
    handles.heap().verify();
    return sizes;
  }

  @Test
  void everyStrategyAndALargerLimitKeepAllAndFreedHandlesStayStale() {
    RandomGenerator random = new SplittableRandom(1);
    Map<Long, Long> live = new HashMap<>();
    List<Long> freed = new ArrayList<>();
    long limit = 8 * MIB;
    for (String type :
        List.of(
            "slab", "tlsf", "pool", "freelist", "slab min-size=1m", "pool reserve=100", "slab")) {
      try (Handles handles = Handles.open(file, config(type, limit))) {
        assertThat(checkedSizes(handles)).isEqualTo(live);
        assertThat(handles.root())
            .isEqualTo(live.keySet().stream().mapToLong(Long::longValue).max().orElse(0));
        for (long handle : List.copyOf(live.keySet())) {
          if (random.nextBoolean()) {
            handles.free(handle);
            freed.add(handle);
          } else if (random.nextInt(4) == 0) {
            filled(handles, handles.realloc(handle, random.nextInt(3001)));
          }
        }
        for (int i = 0; i < 1000; i++) {
          filled(handles, handles.malloc(random.nextInt(3001)));
        }
        freed.add(handles.malloc(1));
        handles.pin(freed.getLast());
        handles.free(freed.getLast());
        handles.compact();
        live = checkedSizes(handles);
        handles.setRoot(Collections.max(live.keySet()));
        assertThat(freed).allMatch(stale -> handles.tryPin(stale) == null);
      }
      limit += 3 * MIB + 1;
    }
  }

  @ParameterizedTest
  @CsvSource({"pool, 1008", "pool, 77", "slab, 0", "tlsf, 0"})
  void blocksStayApartAsEachRunFillsTheGapsOfTheLast(String type, int blockSize)
      throws IOException {
    for (int seed = 0; seed < 8; seed++) {
      Files.deleteIfExists(file);
      RandomGenerator random = new SplittableRandom(seed);
      // No multiple of a page, so the file has room that the limit has not.
      HeapConfig config = Configs.of(type, blockSize).maxSize(500_000).build();
      boolean isPool = type.startsWith("pool");
      List<Long> live = new ArrayList<>();
      for (int run = 0; run < 6; run++) {
        try (Handles handles = Handles.open(file, config)) {
          assertThat(checkedSizes(handles).keySet()).isEqualTo(Set.copyOf(live));
          for (int step = 0; step < 3000; step++) {
            if (live.isEmpty() || random.nextInt(100) < (isPool ? 52 : 60)) {
              long handle =
                  isPool
                      ? handles.tryMalloc(77)
                      : handles.tryMalloc(random.nextInt(2000), 16 << random.nextInt(9));
              if (handle != 0) {
                live.add(filled(handles, handle));
              }
            } else {
              handles.free(live.remove(random.nextInt(live.size())));
            }
          }
          handles.heap().verify();
        }
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "pool"})
  void aSparseCacheKeepsAllUnderALowerLimitThatIsItsMinSizeToo(String type) {
    Set<Long> keys;
    try (OffHeapCache cache =
        OffHeapCache.builder(Configs.of(type, 9300).maxSize(8 * MIB).build()).file(file).build()) {
      LongStream.range(0, 800)
          .forEach(key -> cache.put(Longs.toByteArray(key), bytesOf(key, 9216)));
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

  @ParameterizedTest
  @ValueSource(ints = {32 << 10, 64 << 10, 256 << 10, 1 << 20})
  void aSmallCacheTakesEveryValueThatItAllows(int limit) {
    RandomGenerator random = new SplittableRandom(limit);
    for (int run = 0; run < 3; run++) {
      try (OffHeapCache cache =
          run == 0
              ? OffHeapCache.builder(config("slab", limit)).build()
              : cache("slab", limit, 0)) {
        for (int i = 0; i < 1000; i++) {
          byte[] key = {(byte) i};
          byte[] value = new byte[random.nextInt(limit / 8 * 7 - (16 << 10))];
          cache.put(key, value);
          assertThat(cache.get(key)).hasSameSizeAs(value);
        }
      }
    }
  }

  @Test
  void alignmentsAndKindsOutlastARestart() {
    List<Long> aligned = new ArrayList<>();
    try (Handles handles = Handles.open(file, config("slab", 16 * MIB))) {
      for (int i = 0; i < 500; i++) {
        aligned.add(filled(handles, handles.ofKind("page").calloc(100, i % 2 == 0 ? 64 : 4096)));
      }
      assertThatThrownBy(() -> handles.malloc(1, 8192)).hasMessageContaining("4096");
    }
    try (Handles handles = Handles.open(file, config("tlsf", 16 * MIB))) {
      for (int i = 0; i < aligned.size(); i++) {
        filled(handles, handles.realloc(aligned.get(i), 9000));
        try (Pin pin = handles.ofKind("page").pin(aligned.get(i))) {
          assertThat(pin.segment().address() % (i % 2 == 0 ? 64 : 4096)).isZero();
        }
      }
      assertThat(checkedSizes(handles)).hasSize(500);
    }
  }

  @Test
  void aSmallerLimitKeepsWhatFitsIt() throws IOException {
    Map<Long, Long> live;
    try (Handles handles = Handles.open(file, config("slab", 16 * MIB))) {
      long[] all =
          LongStream.generate(() -> handles.tryMalloc(1000))
              .takeWhile(handle -> handle != 0)
              .toArray();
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
        LongStream.generate(
                () ->
                    handles.tryMalloc(
                        random.nextInt(16 << random.nextInt(11)),
                        random.nextInt(50) == 0 ? 256 : 16))
            .takeWhile(handle -> handle != 0)
            .boxed()
            .toList()
            .forEach(handle -> handles.free(random.nextBoolean() ? handle : 0));
        handles.forEach(handle -> filled(handles, handle));
        live = checkedSizes(handles);
        used = handles.stats().usedBytes();
      }
      try (Handles handles = Handles.open(file, config(type, used + used / 10))) {
        assertThat(checkedSizes(handles)).isEqualTo(live);
        assertThat(handles.stats().reservedBytes()).isLessThanOrEqualTo(used + used / 10);
      }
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
      return Files.readAllBytes(file);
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
    assertThat(HeapFile.inspect(file).blocks()).isEqualTo(2);
    try (Handles handles = Handles.open(file, config("tlsf", MIB))) {
      assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aLowerLimitThatOnlyTheIndexLayBeyondCostsACacheNoMoreThanItsShare(String type) {
    try (OffHeapCache cache = cache(type, 16 * MIB, 0)) {
      LongStream.range(0, 150_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[24]));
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
      LongStream.range(0, 300_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[8]));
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
      LongStream.range(0, 50_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[8]));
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

  @Test
  void aShrinkThatIsRefusedLeavesTheBlockWholeInTheFile() {
    long handle;
    try (Handles handles = Handles.open(file, config("tlsf", 64 * KIB))) {
      handle = filled(handles, handles.malloc(80));
      LongStream.generate(() -> handles.tryMalloc(80))
          .takeWhile(other -> other != 0)
          .forEach(other -> filled(handles, other));
    }
    try (Handles handles = Handles.open(file, config("tlsf min-alloc-size=128", 64 * KIB))) {
      assertThatThrownBy(() -> handles.realloc(handle, 8))
          .isInstanceOf(HeapExhaustedException.class);
    }
    try (Handles handles = Handles.open(file, config("tlsf", 64 * KIB))) {
      assertThat(checkedSizes(handles)).containsEntry(handle, 80L);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aFewBlocksAllOverAFileMakeWayForALargeOne(String type) {
    try (Handles handles = Handles.open(file, config(type, 8 * MIB))) {
      long[] all =
          LongStream.generate(() -> handles.tryMalloc(1000))
              .takeWhile(handle -> handle != 0)
              .toArray();
      for (int i = 0; i < all.length; i++) {
        handles.free(i % 1000 == 0 ? 0 : all[i]);
      }
      assertThat(handles.tryMalloc(2 * MIB)).isNotZero();
    }
  }

  @ParameterizedTest
  @CsvSource({"slab, 2", "tlsf, 2", "slab, 16", "tlsf, 16"})
  void aCacheThatHasComeBackKeepsItsShareOfALoweredLimit(String type, int divisor) {
    try (OffHeapCache cache = cache(type, 32 * MIB, 0)) {
      LongStream.range(0, 70_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[500]));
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
      LongStream.range(0, 20_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[100]));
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

  @Test
  void aPoolThatHasComeBackHoldsAsManyBlocks() {
    HeapConfig config = Configs.of("pool", 10_000).maxSize(4 * MIB).build();
    long[] counts = new long[2];
    for (int run = 0; run < 2; run++) {
      try (Handles handles = Handles.open(file, config)) {
        long[] all =
            LongStream.generate(() -> handles.tryMalloc(1))
                .takeWhile(handle -> handle != 0)
                .toArray();
        counts[run] = handles.stats().liveBlocks();
        Arrays.stream(all, 0, all.length - 1).forEach(handles::free);
      }
    }
    assertThat(counts[1]).isGreaterThanOrEqualTo(counts[0]);
  }

  @Test
  void theAddressesOfClosedFilesAreUsedAgain() {
    Set<Long> seen = new HashSet<>();
    Concurrently.await(
        "a file lies where one has lain",
        () -> {
          System.gc();
          try (Handles handles = Handles.open(file, config("slab", MIB))) {
            long handle = handles.malloc(1);
            try (Pin pin = handles.pin(handle)) {
              handles.free(handle);
              return !seen.add(pin.segment().address());
            }
          }
        });
  }

  private OffHeapCache cache(String type, long limit, long now) {
    return OffHeapCache.builder(config(type, limit))
        .clock(InstantSource.fixed(Instant.ofEpochMilli(now)))
        .file(file)
        .build();
  }

  private static Set<Long> checkedKeys(OffHeapCache cache) {
    Set<Long> keys = new HashSet<>();
    cache.forEach(
        (key, value) -> {
          assertThat(Arrays.equals(value, bytesOf(Longs.fromByteArray(key), value.length)))
              .isTrue();
          keys.add(Longs.fromByteArray(key));
        });
    cache.heap().verify();
    return keys;
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void aFullCacheComesBackWholeAndItsLifetimesGoOn(String type) {
    Set<Long> keys;
    try (OffHeapCache cache = cache(type, 8 * MIB, 0)) {
      for (long key = 0; key < 100_000; key++) {
        cache.put(
            Longs.toByteArray(key),
            bytesOf(key, key % 500 == 0 ? 30_000 : key % 200),
            Duration.ofMillis(key % 2 == 0 ? 10 : 1000));
      }
      keys = checkedKeys(cache);
      assertThat(cache.stats().evictions()).isPositive();
    }
    try (OffHeapCache cache = cache("slab", 8 * MIB, 9)) {
      assertThat(checkedKeys(cache).equals(keys)).isTrue();
    }
    keys.removeIf(key -> key % 2 == 0);
    try (OffHeapCache cache = cache(type, 8 * MIB, 10)) {
      assertThat(checkedKeys(cache).equals(keys)).isTrue();
      assertThat(cache.size()).isEqualTo(keys.size());
    }
    try (OffHeapCache cache = cache(type, MIB, 10)) {
      assertThat(keys.containsAll(checkedKeys(cache))).isTrue();
      assertThat(cache.size()).isGreaterThan(3000);
      assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(MIB);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf", "slab min-size=8m", "tlsf min-size=8m"})
  void aFullCacheOfTinyEntriesHasRoomForItsIndexAndThenForALargeValue(String type) {
    long size;
    try (OffHeapCache cache = cache(type, 8 * MIB, 0)) {
      LongStream.range(0, 400_000).forEach(key -> cache.put(Longs.toByteArray(key), new byte[8]));
      size = cache.size();
    }
    try (OffHeapCache cache = cache(type, 8 * MIB, 0)) {
      assertThat(cache.size()).isEqualTo(size);
      cache.put(new byte[1], new byte[1 << 20]);
      assertThat(cache.size()).isGreaterThan(size / 2);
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

  @Test
  void noWriteThatRacesAMoveAndACloseIsLost() {
    for (int round = 0; round < 60; round++) {
      Handles handles = Handles.open(file, config("slab", MIB));
      long handle = handles.calloc(8);
      AtomicLong acknowledged = new AtomicLong();
      Concurrently.run(
          3,
          thread -> {
            try {
              if (thread == 0) {
                Concurrently.await("it has begun", () -> acknowledged.get() > 100);
                handles.close();
                return;
              }
              for (long i = 1; ; i++) {
                if (thread == 1) {
                  handles.set(JAVA_LONG, handle, 0, i);
                  acknowledged.set(i);
                } else {
                  handles.realloc(handle, 8 + (i % 2) * 200);
                }
              }

            } catch (IllegalStateException closed) {
              assertThat(handles.stats().liveBlocks()).isPositive();
            }
          });
      try (Handles again = Handles.open(file, config("tlsf", MIB))) {
        assertThat(again.get(JAVA_LONG, handle, 0)).isGreaterThanOrEqualTo(acknowledged.get());
        again.free(handle);
      }
    }
  }

  @Test
  void anAccessThatTheCloseOvertakesThrows() {
    HeapFile opened =
        HeapFile.open(
            file, HeapFile.Content.HANDLES, HeapFile.IfUnsure.REFUSE, _ -> (_, _, _) -> true);
    opened.begin(MIB);
    Records records = opened.records();
    opened.close();
    assertThatThrownBy(() -> records.create(records.firstAddress(), 1, 32, 16))
        .isInstanceOf(IllegalStateException.class);
    assertThat(HeapFile.inspect(file).blocks()).isZero();
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aClosedFileIsMappedNowhere() throws IOException {
    Path maps = Path.of("/proc/self/maps");
    Handles handles = Handles.open(file, config("slab", MIB));
    filled(handles, handles.malloc(100));
    assertThat(maps).content().contains(file.toString());
    handles.close();
    assertThat(maps).content().doesNotContain(file.toString());
  }

  @Test
  void freedHandlesStayStaleAsTheGenerationsGoRound() throws IOException {
    Set<Long> seen = new HashSet<>();
    for (long generations : new long[] {0, (1L << 31) + 5, (1L << 32) - 50_000}) {
      Handles.open(file, config("slab", MIB)).close();
      byte[] bytes = leftOpen(Files.readAllBytes(file), 42);
      Files.write(
          file,
          ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).putLong(72, generations).array());
      try (Handles handles = Handles.salvage(file, config("slab", MIB))) {
        for (int i = 0; i < 1000; i++) {
          long handle = handles.malloc(1);
          assertThat(seen.add(handle)).isTrue();
          handles.free(handle);
        }
        LongStream.range(0, 100_000).forEach(_ -> handles.free(handles.malloc(1)));
      }
    }
  }

  public static final class Opener {
    private Opener() {}

    public static void main(String[] args) {
      try (Handles _ = Handles.open(Path.of(args[0]), config("slab", MIB))) {
        System.out.println("opened");
      } catch (UncheckedIOException e) {
        System.out.println(e.getMessage());
      }
    }
  }

  private String openInAnotherProcess() {
    return Programs.run(
        Programs.java(List.of(Programs.NATIVE_ACCESS), Opener.class, file.toString()));
  }

  @Test
  @Tag("starts-a-jvm")
  void aSecondOpenFailsAndLeavesTheLockAndNeitherDoesAnInterruptEndIt() throws IOException {
    try (Handles handles = Handles.open(file, config("slab", MIB))) {
      Path link = Files.createLink(folder.resolve("link"), file);
      assertThatThrownBy(() -> Handles.open(link, config("slab", MIB)))
          .hasMessageContainingAll(link.toString(), "open in this process");
      Thread.currentThread().interrupt();
      handles.malloc(1000);
      assertThat(Thread.interrupted()).isTrue();
      assertThat(openInAnotherProcess()).contains(file + ": it is open in another process");
    }
    assertThat(openInAnotherProcess()).contains("opened");
  }

  @Test
  void aNewFileIsItsOwnersAloneAndNoneIsMadeForABadConfiguration() throws IOException {
    assertThatThrownBy(() -> Handles.open(file, HeapConfig.builder("open").build()))
        .hasMessageContaining("max-size");
    assertThatThrownBy(() -> Handles.salvage(file, config("slab", MIB)))
        .hasMessageContaining("NoSuchFile");
    assertThatThrownBy(() -> Handles.open(file.resolve("below"), config("slab", MIB)))
        .hasMessageContaining("folder");
    assertThat(folder).isEmptyDirectory();
    assertThatThrownBy(() -> Handles.open(file, config("debug", MIB)))
        .hasMessageContaining("debug");
    Handles.open(file, config("slab", MIB)).close();
    assertThat(folder.toFile().list()).containsExactly("a heap");
    assumeThat(file.getFileSystem().supportedFileAttributeViews()).contains("posix");
    assertThat(Files.getPosixFilePermissions(file))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
  }

  private void assertRefused(byte[] contents, String why, Runnable open) throws IOException {
    Files.write(file, contents);
    assertThatThrownBy(open::run)
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContainingAll(file.toString(), why);
    assertThat(Arrays.equals(Files.readAllBytes(file), contents)).isTrue();
  }

  @Test
  void aFileThatIsNotWholeAndOursIsRefusedAndLeftAsItWas() throws IOException {
    Handles.open(file, config("slab", 64 * KIB)).close();
    byte[] good = Files.readAllBytes(file);
    byte[] later = good.clone();
    later[8] = 2;
    for (Runnable open :
        List.<Runnable>of(
            () -> Handles.open(file, config("slab", MIB)), () -> cache("slab", MIB, 0))) {
      assertRefused(new byte[0], "not a heap's", open);
      assertRefused(bytesOf(1, 10_000), "not a heap's", open);
      assertRefused(Arrays.copyOf(good, 100), "cut short", open);
      assertRefused(Arrays.copyOf(good, good.length - 1), "cut short", open);
      assertRefused(later, "version 2", open);
    }
    assertRefused(good, "no cache", () -> cache("slab", MIB, 0));
  }

  /** Returns the file as it would be had it been left open in a given run of the system. */
  private static byte[] leftOpen(byte[] closed, long boot) {
    ByteBuffer header =
        ByteBuffer.wrap(closed.clone()).order(ByteOrder.LITTLE_ENDIAN).putLong(BOOT, boot);
    CRC32C sum = new CRC32C();
    sum.update(header.array(), 0, HEADER_SUM);
    return header.putLong(HEADER_SUM, sum.getValue()).array();
  }

  @Test
  void afterTheSystemWentDownHandlesMustBeSalvagedAndACacheStartsEmpty() throws IOException {
    try (Handles handles = Handles.open(file, config("slab", MIB))) {
      filled(handles, handles.malloc(100));
    }
    assertRefused(
        leftOpen(Files.readAllBytes(file), 42),
        "pages may be missing",
        () -> Handles.open(file, config("slab", MIB)));
    Handles.salvage(file, config("slab", MIB)).close();
    try (Handles handles = Handles.open(file, config("slab", MIB))) {
      assertThat(checkedSizes(handles)).hasSize(1);
    }
    Files.delete(file);
    try (OffHeapCache cache = cache("slab", MIB, 0)) {
      cache.put(new byte[1], new byte[1]);
    }
    Files.write(file, leftOpen(Files.readAllBytes(file), 42));
    assertThat(Logs.of(HeapFile.class, () -> cache("slab", MIB, 0).close()))
        .singleElement()
        .asString()
        .contains("starts empty");
    try (OffHeapCache cache = cache("slab", MIB, 0)) {
      assertThat(cache.size()).isZero();
    }
  }

  private static byte[] keptFile(String name) throws IOException {
    try (InputStream in =
        new GZIPInputStream(HeapFileTest.class.getResourceAsStream("/files/" + name + ".gz"))) {
      return in.readAllBytes();
    }
  }

  @Test
  void filesOfVersionOneOpenWhole() throws IOException {
    Files.write(file, keptFile("handles-1"));
    try (Handles handles = Handles.open(file, config("slab", 64 * KIB))) {
      assertThat(checkedSizes(handles).values())
          .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 100).boxed().toList());
      assertThat(handles.sizeOf(handles.root())).isEqualTo(99);
    }
    Files.write(file, keptFile("cache-1"));
    try (OffHeapCache cache = cache("slab", 64 * KIB, 50)) {
      assertThat(checkedKeys(cache))
          .containsExactlyInAnyOrderElementsOf(
              LongStream.range(0, 100).filter(key -> key % 2 == 0 || key > 50).boxed().toList());
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"handles-1", "cache-1"})
  void damageIsRefusedOrYieldsNoBlocksThatOverlap(String name) throws IOException {
    byte[] closed = keptFile(name);
    Files.write(file, closed);
    byte[] killed;
    try (AutoCloseable _ =
        name.startsWith("cache")
            ? cache("slab", 64 * KIB, 0)
            : Handles.open(file, config("slab", 64 * KIB))) {
      killed = Files.readAllBytes(file);
    } catch (Exception e) {
      throw new AssertionError(e);
    }
    int[] written = IntStream.range(0, closed.length).filter(at -> closed[at] != 0).toArray();
    int refusals = 0;
    for (int seed = 0; seed < 300; seed++) {
      RandomGenerator random = new SplittableRandom(seed);
      byte[] damaged = (seed % 2 == 0 ? closed : killed).clone();
      for (int hits = 1 << random.nextInt(4); hits > 0; hits--) {
        int at =
            random.nextBoolean()
                ? written[random.nextInt(written.length)]
                : closed.length - 1 - random.nextInt(2048);
        damaged[at] =
            random.nextBoolean() ? (byte) random.nextInt() : (byte) (0x5A + random.nextInt(2));
      }
      Files.write(file, damaged);
      try {
        useAll(name, seed % 3 == 0);
      } catch (UncheckedIOException refused) {
        refusals++;
        assertThat(Arrays.equals(Files.readAllBytes(file), damaged)).isTrue();
      }
    }
    assertThat(refusals).isBetween(100, 299);
  }

  /** Overwrites each block, and finds that none has changed another. */
  private void useAll(String name, boolean salvage) {
    if (name.startsWith("cache")) {
      try (OffHeapCache cache = cache("slab", 64 * KIB, 0)) {
        cache.forEach((key, value) -> cache.put(key, value));
        cache.heap().verify();
      }
      return;
    }
    HeapConfig config = config("tlsf", 64 * KIB);
    try (Handles handles = salvage ? Handles.salvage(file, config) : Handles.open(file, config)) {
      handles.forEach(handle -> filled(handles, handle));
      assertThat(checkedSizes(handles)).hasSizeGreaterThan(90);
    }
  }
}
