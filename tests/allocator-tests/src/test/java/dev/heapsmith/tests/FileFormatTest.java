package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

import com.google.common.hash.Hashing;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.file.HeapFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that are old, foreign, damaged or unsure. */
class FileFormatTest extends InAFile {

  @Test
  void aFileThatIsNotWholeAndOursIsRefusedAndLeftAsItWas() throws IOException {
    Handles.open(file, config("slab", 64 * KIB)).close();
    byte[] good = Files.readAllBytes(file);
    byte[] later = good.clone();
    later[8] = 2;
    for (Runnable open :
        List.<Runnable>of(
            () -> Handles.open(file, config("slab", MIB)), () -> cache("slab", MIB, 0))) {
      assertRefused(bytesOf(1, 10_000), "not a heap's", open);
      assertRefused(Arrays.copyOf(good, 100), "cut short", open);
      assertRefused(later, "version 2", open);
    }
    assertRefused(good, "no cache", () -> cache("slab", MIB, 0));
    Runnable open = () -> Handles.open(file, config("slab", MIB));
    assertRefused(new byte[0], "not a heap's", open);
    assertRefused(Arrays.copyOf(good, good.length - 1), "cut short", open);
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

  /** Returns a kept file as the release that wrote it would leave it, if it were killed now. */
  private static byte[] killedNow(byte[] closed) throws IOException {
    Path bootId = Path.of("/proc/sys/kernel/random/boot_id");
    assumeThat(bootId).exists();
    long boot = Hashing.farmHashFingerprint64().hashBytes(Files.readAllBytes(bootId)).asLong() | 2;
    return ofNoKnownFile(leftOpen(closed, boot));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void filesOfVersionOneOpenWhole(boolean wereKilled) throws IOException {
    Files.write(file, wereKilled ? killedNow(keptFile("handles-1")) : keptFile("handles-1"));
    try (Handles handles = Handles.open(file, config("slab", 64 * KIB))) {
      assertThat(checkedSizes(handles).values())
          .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 100).boxed().toList());
      assertThat(handles.sizeOf(handles.root())).isEqualTo(99);
    }
    Files.write(file, wereKilled ? killedNow(keptFile("cache-1")) : keptFile("cache-1"));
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
      killed = ofNoKnownFile(Files.readAllBytes(file));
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
        if (name.startsWith("cache")) {
          assertThat(Arrays.mismatch(damaged, closed))
              .as("the first bytes say whose file it is")
              .isBetween(0, 15);
        }
        assertThat(Arrays.equals(Files.readAllBytes(file), damaged)).isTrue();
      }
    }
    if (name.startsWith("handles")) {
      assertThat(refusals).isBetween(100, 299);
    }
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
      fillAll(handles);
      assertThat(checkedSizes(handles)).hasSizeGreaterThan(90);
    }
  }
}
