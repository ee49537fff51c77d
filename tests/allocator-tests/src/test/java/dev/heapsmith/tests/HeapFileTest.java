package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.google.common.primitives.Longs;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Inspection;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Handles and caches in a file, from one run to the next. */
class HeapFileTest extends InAFile {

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
  void aShrinkThatIsRefusedLeavesTheBlockWholeInTheFile() {
    long handle;
    try (Handles handles = Handles.open(file, config("tlsf", 64 * KIB))) {
      handle = filled(handles, handles.malloc(80));
      mallocUntilFull(handles, 80);
      fillAll(handles);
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
      long[] all = mallocUntilFull(handles, 1000);
      for (int i = 0; i < all.length; i++) {
        handles.free(i % 1000 == 0 ? 0 : all[i]);
      }
      assertThat(handles.tryMalloc(2 * MIB)).isNotZero();
    }
  }

  @Test
  void aPoolThatHasComeBackHoldsAsManyBlocks() {
    HeapConfig config = Configs.of("pool", 10_000).maxSize(4 * MIB).build();
    long[] counts = new long[2];
    for (int run = 0; run < 2; run++) {
      try (Handles handles = Handles.open(file, config)) {
        long[] all = mallocUntilFull(handles, 1);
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
              assumeThat(pin.segment().isMapped())
                  .as("the system has chosen the addresses")
                  .isFalse();
              return !seen.add(pin.segment().address());
            }
          }
        });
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
      put(cache, 400_000, 8);
      size = cache.size();
    }
    try (OffHeapCache cache = cache(type, 8 * MIB, 0)) {
      assertThat(cache.size()).isEqualTo(size);
      cache.put(new byte[1], new byte[1 << 20]);
      assertThat(cache.size()).isGreaterThan(size / 2);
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
    Opening.Format format =
        new Opening.Format() {
          @Override
          public HeapFile.Content content() {
            return HeapFile.Content.HANDLES;
          }

          @Override
          public boolean isSound(Records records, long address, long size, long name) {
            return true;
          }

          @Override
          public Opening.Selection select(Records records) {
            return (_, _) -> true;
          }
        };
    HeapFile opened = new Opening(file, format).open(() -> MIB);
    Records records = opened.records();
    opened.close();
    assertThatThrownBy(() -> records.create(records.firstAddress(), 1, 32, 16))
        .isInstanceOf(IllegalStateException.class);
    assertThat(Inspection.of(file).blocks()).isZero();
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
}
