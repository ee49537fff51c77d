package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that other programs copy, restore or damage, and settings that are meant for all heaps. */
class OperatorTest extends InAFile {
  @Test
  @EnabledOnOs(OS.LINUX)
  void aCopyOfAnOpenFileIsNotTrustedElsewhereNorInTheFilesOwnPlace() throws IOException {
    Path copy = folder.resolve("copy");
    try (Handles handles = Handles.open(file, config("slab", MIB))) {
      filled(handles, handles.malloc(100));
      Files.copy(file, copy);
    }
    assertThatThrownBy(() -> Handles.open(copy, config("slab", MIB)))
        .hasMessageContaining("copied while it was open");
    byte[] backup = Files.readAllBytes(copy);
    // The new file is likely to get the inode of the old.
    Files.delete(file);
    assertRefused(backup, "copied while", () -> Handles.open(file, config("slab", MIB)));
    try (Handles handles = Handles.salvage(file, config("slab", MIB))) {
      assertThat(checkedSizes(handles)).hasSize(1);
    }

    Files.delete(file);
    try (OffHeapCache cache = cache("slab", MIB, 0)) {
      put(cache, 100, 100);
      backup = Files.readAllBytes(file);
    }
    for (Path place : List.of(copy, file)) {
      Files.write(place, backup);
      try (OffHeapCache cache = OffHeapCache.builder(config("slab", MIB)).file(place).build()) {
        assertThat(cache.size()).as("in %s", place).isZero();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @EnabledOnOs(OS.LINUX)
  void aBackupThatIsRestoredOverAnOpenCacheYieldsNoValue(boolean wasClosed) throws IOException {
    byte[] key = Longs.toByteArray(1);
    try (OffHeapCache cache = cache("slab", MIB, 0)) {
      cache.put(key, new byte[] {1});
    }
    byte[] closed = Files.readAllBytes(file);
    OffHeapCache cache = cache("slab", MIB, 0);
    byte[] open = Files.readAllBytes(file);
    for (int round = 0; round < 2; round++) {
      cache.put(key, new byte[] {2});
    }
    Files.write(file, wasClosed ? closed : open);
    assertThatThrownBy(() -> cache.get(key)).hasMessageContaining("written over");
    assertThatThrownBy(() -> put(cache, 1, 100)).isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(cache::close).isInstanceOf(UncheckedIOException.class);
    try (OffHeapCache next = cache("slab", MIB, 0)) {
      assertThat(next.size()).isZero();
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aBackupThatIsRestoredOverOpenHandlesEndsThem() throws IOException {
    long handle;
    try (Handles handles = Handles.open(file, config("slab", MIB))) {
      handle = handles.calloc(8);
    }
    byte[] backup = Files.readAllBytes(file);
    Handles handles = Handles.open(file, config("slab", MIB));
    handles.set(JAVA_LONG, handle, 0, 1L);
    Files.write(file, backup);
    assertThatThrownBy(() -> handles.get(JAVA_LONG, handle, 0))
        .isInstanceOf(IllegalStateException.class);
    assertThatThrownBy(handles::close).hasMessageContaining("written over");
    assertThatThrownBy(handles::close).hasMessageContaining("written over");
    Files.write(file, backup);
    try (Handles restored = Handles.open(file, config("slab", MIB))) {
      assertThat(restored.get(JAVA_LONG, handle, 0)).isZero();
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theTimerDoesNotWarnOfHandlesThatWereOverwritten() throws IOException {
    HeapConfig config =
        HeapConfig.builder("f").maxSize(16 * MIB).purgeDelay(Duration.ofMillis(100)).build();
    Handles handles = Handles.open(file, config);
    long[] all = LongStream.range(0, 300).map(_ -> handles.calloc(20_000)).toArray();
    Arrays.stream(all, 0, all.length - 1).forEach(handles::free);
    Files.write(file, new byte[64], StandardOpenOption.WRITE);
    assertThatThrownBy(handles::root).hasMessageContaining("written over");
    Runnable someTicks = () -> Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(400));
    assertThat(Logs.of(PurgeTimer.class, someTicks)).isEmpty();
    assertThatThrownBy(handles::close).hasMessageContaining("written over");
  }

  /** Returns the keys that a cache finds in some bytes, and checks that it logs its loss. */
  private Set<Long> keysIn(byte[] damaged) throws IOException {
    Files.write(file, damaged);
    List<Set<Long>> found = new ArrayList<>();
    Runnable open =
        () -> {
          try (OffHeapCache cache = cache("slab", 64 * KIB, 0)) {
            found.add(checkedKeys(cache));
          }
        };
    assertThat(Logs.of(HeapFile.class, open)).singleElement().asString().startsWith("WARN");
    assertThat(Logs.of(HeapFile.class, open)).isEmpty();
    return found.getFirst();
  }

  private static byte[] flipped(byte[] bytes, int at) {
    byte[] damaged = bytes.clone();
    damaged[at] ^= 1;
    return damaged;
  }

  @Test
  void aDamagedCacheLosesThatEntryOrStartsEmptyAndLogsIt() throws IOException {
    try (OffHeapCache cache = cache("slab", 64 * KIB, 0)) {
      put(cache, 100, 100);
    }
    byte[] good = Files.readAllBytes(file);
    int key = Bytes.indexOf(good, bytesOf(50, 100)) - Long.BYTES;
    assertThat(keysIn(flipped(good, key - 8))).hasSize(99).doesNotContain(50L);
    // The magic, the format's version, the content, the capacity, the checksum, and a mark.
    for (int at : new int[] {1, 8, 12, 26, 48, good.length - 1}) {
      assertThat(keysIn(flipped(good, at))).isEmpty();
    }
    for (int length : new int[] {0, 100, good.length - 1}) {
      assertThat(keysIn(Arrays.copyOf(good, length))).isEmpty();
    }
  }

  @Test
  void anEntryThatOutgrowsItsBlockIsDroppedThoughItsRecordPassesTheCheck() throws IOException {
    long keyOf8Bytes = 8L << Integer.SIZE;
    FileCopy.Blocks blocks =
        copy -> {
          copy.add(keyOf8Bytes | 1000, 24, 16, MemorySegment.ofArray(Longs.toByteArray(1)));
          copy.add(keyOf8Bytes, 24, 16, MemorySegment.ofArray(Longs.toByteArray(2)));
        };
    FileCopy.write(file, HeapFile.Content.CACHE, 1, "", blocks);
    assertThat(keysIn(Files.readAllBytes(file))).containsExactly(2L);
  }

  @Test
  void theDraftsThatKillsHaveLeftGoAtTheNextOpen() throws IOException {
    Files.createTempFile(folder, "heapsmith", ".new");
    Files.writeString(folder.resolve("heapsmith.new"), "a user's file");
    Handles.open(file, config("slab", MIB)).close();
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("a heap", "heapsmith.new");
  }

  @ParameterizedTest
  @ValueSource(strings = {"debug=true", "type=debug", "huge-pages=always"})
  void aSettingThatNoFileTakesIsSkippedAsADefaultAndRefusedAsItsOwn(String setting) {
    String[] parts = setting.split("=", 2);
    HeapConfig own =
        HeapConfig.load(
            "f", Map.of("heapsmith.f.max-size", "1m", "heapsmith.f." + parts[0], parts[1]));
    assertThatThrownBy(() -> Handles.open(file, own))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining(parts[0].equals("type") ? "debug" : parts[0]);
    assertThat(file).doesNotExist();

    HeapConfig shared =
        HeapConfig.load(
            "f", Map.of("heapsmith.f.max-size", "1m", "heapsmith.default." + parts[0], parts[1]));
    try (OffHeapCache cache = OffHeapCache.builder(shared).file(file).build()) {
      put(cache, 10, 100);
      assertThat(checkedKeys(cache)).hasSize(10);
    }
  }

  /** Returns the bytes of the file that the process has in memory. */
  private long residentBytes() throws IOException {
    long kibibytes = 0;
    boolean isOfTheFile = false;
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      if (line.matches("[0-9a-f]+-.*")) {
        isOfTheFile = line.endsWith(file.toString());
      } else if (isOfTheFile && line.startsWith("Rss:")) {
        kibibytes += Long.parseLong(line.replaceAll("\\D", ""));
      }
    }
    return kibibytes * KIB;
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void theFreePagesOfAFileLeaveTheMemory() throws IOException {
    try (Handles handles = Handles.open(file, config("slab", 32 * MIB))) {
      long[] all = LongStream.range(0, 7000).map(_ -> handles.calloc(4000)).toArray();
      assertThat(residentBytes()).isGreaterThan(24 * MIB);
      Arrays.stream(all, 0, all.length - 1).forEach(handles::free);
      handles.trim();
      assertThat(residentBytes()).isLessThan(6 * MIB);
    }
  }
}
