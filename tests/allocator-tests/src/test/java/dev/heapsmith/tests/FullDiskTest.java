package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.file.HeapFile;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files on real file systems that fill up, fail, or lose pages. */
@Tag("starts-a-jvm")
class FullDiskTest extends InAFile {
  private static final Path DISK = Path.of("disk");
  private static final Path FILE = DISK.resolve("heap");
  private static final Path JUNK = DISK.resolve("junk");

  @ParameterizedTest
  @ValueSource(strings = {"tmpfs", "ext4"})
  void aFullDiskIsARefusalAndNeverAnError(String type) {
    String mount = type.equals("ext4") ? SmallDisk.EXT4 : SmallDisk.TMPFS;
    assertThat(SmallDisk.run(folder, mount, "\"$@\"", Cases.class))
        .doesNotContain("FAILED")
        .contains("all cases have run");
  }

  /** One JVM runs them all, each on the emptied disk. */
  public static final class Cases {
    private Cases() {}

    public static void main(String[] args) throws IOException {
      Map<String, Executable> cases = new LinkedHashMap<>();
      cases.put("restart", Cases::aCacheThatHasFilledTheDiskRefusesALargerValueAndComesBackWhole);
      cases.put("create", Cases::aFailedOpenLeavesTheDiskAsItWas);
      cases.put("reopen", () -> liveBlocksCanBeWrittenOnAFullDisk(false));
      cases.put("sparse", () -> liveBlocksCanBeWrittenOnAFullDisk(true));
      cases.put("holes", Cases::aCacheWhoseHolesCannotBeFilledKeepsItsFirstEntries);
      cases.put("handles' copy", Cases::withNoRoomForACopyHandlesLoseNothing);
      cases.put("cache's copy", Cases::withNoRoomACacheKeepsWhatLiesWithinItsLimit);
      cases.put("give back", Cases::anEmptiedCacheGivesItsDiskSpaceBack);
      cases.put("blame", Cases::aRefusalNamesTheDiskAndNotTheLimit);
      cases.put("no space", Cases::anEmptyCacheOnAFullDiskHasOnlyItsMinSize);
      cases.put("version", Cases::aCacheThatStartsEmptyKeepsItsDiskSpace);
      cases.put("larger limit", Cases::withNoRoomToGrowHandlesLoseNothing);
      for (Map.Entry<String, Executable> each : cases.entrySet()) {
        try {
          each.getValue().execute();
        } catch (Throwable e) {
          System.out.println("FAILED " + each.getKey() + ": " + e);
        }
        Files.deleteIfExists(FILE);
        Files.deleteIfExists(JUNK);
        Programs.run(List.of("sync", "-f", DISK.toString()));
      }
      System.out.println("all cases have run");
    }

    private static OffHeapCache cache(long limit) {
      return OffHeapCache.builder(config("slab", limit)).file(FILE).build();
    }

    private static long freeBytes() {
      return DISK.toFile().getUsableSpace();
    }

    private static void fillDisk() throws IOException {
      try (RandomAccessFile junk = new RandomAccessFile(JUNK.toFile(), "rw")) {
        junk.seek(junk.length());
        for (int piece : new int[] {1 << 20, 4096}) {
          assertThatThrownBy(
                  () -> {
                    while (true) {
                      junk.write(new byte[piece]);
                    }
                  })
              .isInstanceOf(IOException.class);
          junk.getFD().sync();
        }
      }
    }

    /** Turns the file's zeros into holes, as many ways to copy or restore a file do. */
    private static void makeSparse() throws IOException {
      Path copy = DISK.resolve("copy");
      Programs.run(List.of("cp", "--sparse=always", FILE.toString(), copy.toString()));
      Files.move(copy, FILE, StandardCopyOption.REPLACE_EXISTING);
    }

    private static void assertNoDraft() throws IOException {
      try (Stream<Path> files = Files.list(DISK)) {
        assertThat(files).noneMatch(file -> file.toString().endsWith(".new"));
      }
    }

    static void aCacheThatHasFilledTheDiskRefusesALargerValueAndComesBackWhole() {
      Set<Long> keys;
      try (OffHeapCache cache = cache(64 * MIB)) {
        put(cache, 9000, 4000);
        assertThat(cache.stats().evictions()).isPositive();
        keys = checkedKeys(cache);
        assertThatThrownBy(() -> cache.put(new byte[8], new byte[33 << 20]))
            .isInstanceOf(HeapExhaustedException.class);
        assertThat(cache.size()).isEqualTo(keys.size()).isGreaterThan(4000);
      }
      for (long limit : new long[] {64 * MIB, 16L << 30}) {
        try (OffHeapCache cache = cache(limit)) {
          assertThat(checkedKeys(cache).equals(keys)).isTrue();
        }
      }
    }

    static void aFailedOpenLeavesTheDiskAsItWas() {
      long before = freeBytes();
      assertThatThrownBy(() -> cache(16L << 30)).isInstanceOf(UncheckedIOException.class);
      assertThatThrownBy(() -> Handles.open(FILE, config("slab min-size=60m", 64 * MIB)))
          .hasMessageContaining("no space");
      assertThat(FILE).doesNotExist();
      assertThat(freeBytes()).isGreaterThanOrEqualTo(before);
    }

    static void liveBlocksCanBeWrittenOnAFullDisk(boolean isSparse) throws IOException {
      try (Handles handles = Handles.open(FILE, config("slab", 64 * MIB))) {
        LongStream.range(0, 9000).forEach(_ -> handles.calloc(1000));
        handles.calloc(MIB);
      }
      if (isSparse) {
        makeSparse();
      }
      // Pages that are read from the disk again come in large folios.
      Programs.run(List.of("dd", "if=" + FILE, "iflag=nocache", "count=0", "status=none"));
      try (Handles handles = Handles.open(FILE, config("slab", 64 * MIB))) {
        fillDisk();
        fillAll(handles);
        mallocUntilFull(handles, 1000);
        fillAll(handles);
        assertThat(checkedSizes(handles)).hasSizeGreaterThan(9000);
      }
    }

    static void aCacheWhoseHolesCannotBeFilledKeepsItsFirstEntries() throws IOException {
      try (OffHeapCache cache = cache(16 * MIB)) {
        put(cache, 2000, 4000);
        cache.put(new byte[1], new byte[4 << 20]);
      }
      makeSparse();
      fillDisk();
      try (OffHeapCache cache = cache(16 * MIB)) {
        cache.remove(new byte[1]);
        assertThat(checkedKeys(cache)).hasSizeGreaterThan(500);
        put(cache, 4000, 4000);
        assertThat(checkedKeys(cache)).hasSizeGreaterThan(500);
      }
    }

    static void withNoRoomForACopyHandlesLoseNothing() throws IOException {
      Map<Long, Long> live;
      try (Handles handles = Handles.open(FILE, config("slab", 16 * MIB))) {
        long[] all = LongStream.range(0, 3000).map(_ -> handles.malloc(4000)).toArray();
        for (int i = 0; i < all.length; i++) {
          handles.free(i % 4 == 0 ? 0 : all[i]);
        }
        fillAll(handles);
        live = checkedSizes(handles);
        fillDisk();
      }
      assertThatThrownBy(() -> Handles.open(FILE, config("slab", 4 * MIB)))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContaining("cannot be copied");
      try (Handles handles = Handles.open(FILE, config("slab", 16 * MIB))) {
        assertThatThrownBy(() -> handles.copyTo(DISK.resolve("backup")))
            .isInstanceOf(UncheckedIOException.class);
        assertThat(checkedSizes(handles).equals(live)).isTrue();
      }
      assertThat(DISK.resolve("backup")).doesNotExist();
      assertNoDraft();
    }

    static void withNoRoomACacheKeepsWhatLiesWithinItsLimit() throws IOException {
      try (OffHeapCache cache = cache(16 * MIB)) {
        put(cache, 3000, 4000);
      }
      fillDisk();
      try (OffHeapCache cache = cache(4 * MIB)) {
        fillDisk();
        assertThatThrownBy(() -> cache.copyTo(DISK.resolve("backup")))
            .isInstanceOf(UncheckedIOException.class);
        assertThat(checkedKeys(cache)).hasSizeGreaterThan(900);
        assertThat(cache.heap().stats().reservedBytes()).isLessThanOrEqualTo(4 * MIB);
      }
      assertNoDraft();
    }

    static void aRefusalNamesTheDiskAndNotTheLimit() throws IOException {
      try (OffHeapCache cache = cache(20 * MIB)) {
        put(cache, 8000, 1000);
        fillDisk();
        assertThat(Logs.of(HeapFile.class, () -> put(cache, 12_000, 1001))).hasSize(1);
        assertThatThrownBy(() -> cache.put(new byte[8], new byte[12 << 20]))
            .hasMessageContainingAll("SOURCE", "its disk has no space")
            .hasMessageNotContaining("max-size");
      }
    }

    static void anEmptyCacheOnAFullDiskHasOnlyItsMinSize() throws IOException {
      try (OffHeapCache cache = cache(16 * MIB)) {
        fillDisk();
        assertThatThrownBy(() -> put(cache, 1, 4000)).hasMessageContaining("disk has no space");
        Files.delete(JUNK);
        Programs.run(List.of("sync", "-f", DISK.toString()));
        put(cache, 1, 4000);
      }
      try (OffHeapCache cache =
          OffHeapCache.builder(config("slab min-size=4m", 16 * MIB)).file(FILE).build()) {
        cache.clear();
        cache.heap().trim();
        fillDisk();
        put(cache, 4000, 4000);
        assertThat(checkedKeys(cache)).hasSizeGreaterThan(900);
      }
    }

    static void aCacheThatStartsEmptyKeepsItsDiskSpace() throws IOException {
      try (OffHeapCache cache = cache(16 * MIB)) {
        put(cache, 2000, 4000);
      }
      fillDisk();
      try (OffHeapCache cache =
          OffHeapCache.builder(config("slab", 16 * MIB)).file(FILE).version("2").build()) {
        assertThat(cache.size()).isZero();
        fillDisk();
        put(cache, 1900, 4000);
        assertThat(checkedKeys(cache)).hasSize(1900);
      }
      // The marks for a far larger limit need that space.
      try (OffHeapCache cache = cache(160 * MIB)) {
        assertThat(cache.size()).isZero();
      }
    }

    static void withNoRoomToGrowHandlesLoseNothing() throws IOException {
      try (Handles handles = Handles.open(FILE, config("slab", 16 * MIB))) {
        LongStream.range(0, 1000).forEach(_ -> filled(handles, handles.malloc(4000)));
      }
      fillDisk();
      assertThatThrownBy(() -> Handles.open(FILE, config("slab", 256 * MIB)))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContainingAll("max-size", "16MiB", "no space");
      try (Handles handles = Handles.open(FILE, config("slab", 16 * MIB))) {
        assertThat(checkedSizes(handles)).hasSize(1000);
      }
    }

    static void anEmptiedCacheGivesItsDiskSpaceBack() {
      try (OffHeapCache cache = cache(32 * MIB)) {
        long before = freeBytes();
        put(cache, 4000, 4000);
        cache.clear();
        cache.heap().trim();
        assertThat(freeBytes()).isGreaterThanOrEqualTo(before - 2 * MIB);
      }
    }
  }

  /** Does one step with the file, and then ends as at a kill. */
  public static final class Step {
    private Step() {}

    public static void main(String[] args) {
      try {
        Handles handles = Handles.open(FILE, config("slab", 24 * MIB));
        System.out.println("found " + checkedSizes(handles).size() + " blocks");
        LongStream.range(0, 3000).forEach(_ -> filled(handles, handles.malloc(4000)));
        if (args.length > 0) {
          assertThatThrownBy(handles::close).isInstanceOf(UncheckedIOException.class);
          // The disk works again, but the system has forgotten the pages that it failed to write.
          Programs.run(List.of("mount", "-o", "remount,size=40m", "small"));
          assertThatThrownBy(handles::close).isInstanceOf(UncheckedIOException.class);
          System.out.println("close fails twice");
          Handles.open(FILE, config("slab", 24 * MIB)).close();
        }
      } catch (UncheckedIOException e) {
        System.out.println(e.getMessage());
      }
      Runtime.getRuntime().halt(0);
    }
  }

  @Test
  void aKilledFileComesBackInANewMountButNotOnADiskThatHasLostItsPages() {
    String script =
        String.join(
            " && ",
            "\"$@\"",
            "mkdir container",
            "unshare -m sh -c 'cd container && mkdir disk && mount --bind ../disk disk && \"$@\"' sh \"$@\"",
            // The image has only what has been written so far. It gets the same device's number.
            "cp image snapshot",
            "umount disk",
            "mount -o loop snapshot disk",
            "\"$@\"");
    assertThat(SmallDisk.run(folder, SmallDisk.EXT4, script, Step.class))
        .containsSubsequence("found 0 blocks", "found 3000 blocks", "pages may be missing");
  }

  @Test
  void aCloseThatCannotWriteFailsEachTimeAndTheFileDoesNotCountAsClosed() {
    // The disk's image has room for only a part of what the file system takes.
    String failing =
        "mkdir small && mount -t tmpfs -o size=8m none small && truncate -s 32m small/image"
            + " && mkfs.ext4 -q -O ^has_journal small/image && mount -o loop small/image disk";
    assertThat(SmallDisk.run(folder, failing, "\"$@\" close", Step.class))
        .containsSubsequence("close fails twice", "cannot open");
  }
}
