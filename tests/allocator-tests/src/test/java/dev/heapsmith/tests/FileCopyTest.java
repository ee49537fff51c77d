package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.google.common.primitives.Longs;
import dev.heapsmith.cache.Codec;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.FileInUseException;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.file.Inspection;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code copyTo}, and the copy that an open under a smaller limit makes. */
class FileCopyTest extends InAFile {
  private Path copy;

  @BeforeEach
  void nameTheCopy() {
    copy = folder.resolve("a copy");
  }

  private Handles handles(boolean inAFile, long limit) {
    return inAFile
        ? Handles.open(file, config("slab", limit))
        : Handles.create(config("slab", limit));
  }

  private OffHeapCache cache(boolean inAFile, long limit) {
    OffHeapCache.Builder builder = OffHeapCache.builder(config("slab", limit));
    return (inAFile ? builder.file(file) : builder).build();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCopyHasTheSameHandlesRootAndAlignmentsAndNoGaps(boolean inAFile) throws IOException {
    List<Long> freed = new ArrayList<>();
    Map<Long, Long> live;
    long aligned;
    try (Handles handles = handles(inAFile, 16 * MIB)) {
      // The last handles stay, whose numbers are far above the count of those in the copy.
      LongStream.range(0, 100_000).forEach(i -> freed.add(handles.malloc(i % 50)));
      LongStream.range(0, 1000).forEach(size -> filled(handles, handles.malloc(size)));
      aligned = filled(handles, handles.malloc(100, 1024));
      handles.setRoot(aligned);
      freed.forEach(handles::free);
      live = checkedSizes(handles);
      handles.copyTo(copy);
    }
    assertThat(Inspection.of(copy).state()).isEqualTo("closed");
    assertThat(Files.size(copy)).isLessThan(600 * KIB);
    try (Handles handles = Handles.open(copy, config("tlsf", 600 * KIB))) {
      assertThat(checkedSizes(handles)).isEqualTo(live);
      assertThat(handles.root()).isEqualTo(aligned);
      try (Pin pin = handles.pin(aligned)) {
        assertThat(pin.segment().address() % 1024).isZero();
      }
      LongStream.range(0, 500).forEach(_ -> handles.malloc(1));
      assertThat(freed).allMatch(stale -> handles.tryPin(stale) == null);
    }
  }

  @Test
  void theCopyOfAFullFileFitsTheSameLimitWhateverItsAlignments() {
    Map<Long, Long> live;
    try (Handles handles = Handles.open(file, config("tlsf", MIB))) {
      for (long alignment : new long[] {4096, 16}) {
        untilRefused(() -> handles.tryMalloc(100, alignment));
      }
      fillAll(handles);
      live = checkedSizes(handles);
      handles.copyTo(copy);
    }
    try (Handles handles = Handles.open(copy, config("tlsf", MIB))) {
      assertThat(checkedSizes(handles)).isEqualTo(live);
    }
  }

  /** Returns bytes that are all alike, so that a torn block shows. */
  private static byte[] uniform(RandomGenerator random, int size) {
    byte[] bytes = new byte[size];
    Arrays.fill(bytes, (byte) random.nextInt());
    return bytes;
  }

  private static void assertUniform(byte[] bytes) {
    assertThat(Arrays.mismatch(bytes, 0, bytes.length - 1, bytes, 1, bytes.length)).isEqualTo(-1);
  }

  private static void besideAWriter(Consumer<RandomGenerator> write, Runnable copyAndCheck) {
    AtomicBoolean isDone = new AtomicBoolean();
    Concurrently.run(
        2,
        thread -> {
          try {
            for (RandomGenerator random = new SplittableRandom(1); thread == 0 && !isDone.get(); ) {
              write.accept(random);
            }
            for (int round = 0; thread == 1 && round < 5; round++) {
              copyAndCheck.run();
            }
          } finally {
            isDone.set(true);
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachBlockIsCopiedWholeWhileOthersWriteFreeAndMove(boolean inAFile) {
    try (Handles handles = handles(inAFile, 8 * MIB)) {
      long[] all = LongStream.range(0, 100).map(_ -> handles.calloc(20_000)).toArray();
      besideAWriter(
          random -> {
            long passing = handles.calloc(20_000);
            handles.write(all[random.nextInt(all.length)], 0, uniform(random, 20_000));
            handles.compact(5);
            handles.free(passing);
          },
          () -> {
            handles.copyTo(copy);
            try (Handles copied = Handles.open(copy, config("slab", 8 * MIB))) {
              byte[] bytes = new byte[20_000];
              for (long handle : all) {
                copied.read(handle, 0, bytes);
                assertUniform(bytes);
              }
            }
          });
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachEntryIsCopiedWholeWhileOthersPut(boolean inAFile) {
    try (OffHeapCache cache = cache(inAFile, 8 * MIB)) {
      LongStream.range(0, 100).forEach(key -> cache.put(Longs.toByteArray(key), new byte[20_000]));
      besideAWriter(
          random -> cache.put(Longs.toByteArray(random.nextInt(100)), uniform(random, 20_000)),
          () -> {
            cache.copyTo(copy);
            try (OffHeapCache copied =
                OffHeapCache.builder(config("slab", 8 * MIB)).file(copy).build()) {
              assertThat(copied.size()).isEqualTo(100);
              copied.forEach((_, value) -> assertUniform(value));
            }
          });
    }
  }

  @Test
  void theCopyOfAFullCacheComesBackWholeUnderTheSameLimit() {
    Set<Long> keys;
    try (OffHeapCache cache = cache(true, 2 * MIB)) {
      LongStream.range(0, 40_000)
          .forEach(key -> cache.put(Longs.toByteArray(key), bytesOf(key, key % 100)));
      keys = checkedKeys(cache);
      cache.copyTo(copy);
    }
    try (OffHeapCache cache = OffHeapCache.builder(config("slab", 2 * MIB)).file(copy).build()) {
      assertThat(checkedKeys(cache).equals(keys)).isTrue();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void namedViewsFindTheirKeysInACopyAndUnderASmallerLimit(boolean inAFile) {
    try (OffHeapCache cache = cache(inAFile, 8 * MIB)) {
      cache.typed("users", Codec.LONG, Codec.STRING).put(1L, "Ada");
      cache.put(new byte[1], new byte[2 << 20]);
      cache.copyTo(copy);
    }
    for (long limit : new long[] {8 * MIB, MIB}) {
      try (OffHeapCache cache = OffHeapCache.builder(config("slab", limit)).file(copy).build()) {
        assertThat(cache.typed("users", Codec.LONG, Codec.STRING).get(1L)).isEqualTo("Ada");
        assertThat(cache.size()).isEqualTo(limit == MIB ? 1 : 2);
      }
    }
  }

  @Test
  void aCopyReplacesOnlyAClosedFileOfItsOwnKind() throws IOException {
    try (Handles handles = handles(true, MIB);
        OffHeapCache cache = cache(false, MIB)) {
      assertThatThrownBy(() -> handles.copyTo(file)).isInstanceOf(FileInUseException.class);
      assertThatThrownBy(() -> handles.copyTo(copy.resolve("below")))
          .hasMessageContaining("folder");
      handles.copyTo(copy);
      assertThatThrownBy(() -> cache.copyTo(copy)).hasMessageContaining("another kind");
      Handles.open(copy, config("slab", MIB)).close();
      Files.writeString(copy, "a letter");
      assertThatThrownBy(() -> handles.copyTo(copy)).isInstanceOf(UncheckedIOException.class);
    }
    assertThat(copy).hasContent("a letter");
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("a heap", "a copy");
  }

  @Test
  void aSmallerLimitKeepsTheFilesPermissionsItsLinkAndItsCapacity() throws IOException {
    assumeThat(file.getFileSystem().supportedFileAttributeViews()).contains("posix");
    long handle;
    try (Handles handles = handles(true, 8 * MIB)) {
      long below = handles.malloc(4 * MIB);
      handle = filled(handles, handles.malloc(MIB));
      handles.free(below);
    }
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r-----"));
    Path link = Files.createSymbolicLink(folder.resolve("link"), file);
    try (Handles handles = Handles.open(link, config("slab", 2 * MIB))) {
      assertThat(checkedSizes(handles)).containsOnlyKeys(handle);
      handles.reconfigure(change -> change.maxSize(8 * MIB));
      assertThat(handles.tryMalloc(4 * MIB)).isNotZero();
    }
    assertThat(link).isSymbolicLink();
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-r-----");
    assertThat(folder.toFile().list()).containsExactlyInAnyOrder("a heap", "link");
  }
}
