package dev.heapsmith.tests;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Longs;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.tests.KilledWriter.Journal;
import dev.heapsmith.tests.KilledWriter.Word;
import java.io.BufferedReader;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Kills a {@link KilledWriter} at random moments, again and again on one file. {@code -Dkills=500}
 * makes it longer.
 */
class KillTest {
  private static final int KILLS = Integer.getInteger("kills", 15);

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"handles", "cache"})
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  void allThatWasAcknowledgedIsThere(String what) throws Exception {
    Path file = folder.resolve("heap");
    Path copy = folder.resolve("copy");
    RandomGenerator random = new SplittableRandom(1);
    long found = 0;
    try (Arena arena = Arena.ofConfined()) {
      Journal journal = Journal.in(folder.resolve("journal"), arena);
      for (int round = 0; round < KILLS; round++) {
        runAndKill(what, file, round, random);
        if (Files.exists(file)) {
          // The next writer is to recover the file by itself, so most checks get a copy.
          Files.write(copy, InAFile.ofNoKnownFile(Files.readAllBytes(file)));
          found +=
              what.equals("cache")
                  ? checkCache(copy, journal, round)
                  : checkHandles(round % 4 == 0 ? file : copy, journal, round);
        }
      }
    }
    assertThat(found).isGreaterThan(KILLS * 100L);
  }

  private void runAndKill(String what, Path file, int round, RandomGenerator random)
      throws Exception {
    List<String> command =
        Programs.java(
            List.of(Programs.NATIVE_ACCESS, "-XX:TieredStopAtLevel=" + (round % 5 == 4 ? 4 : 1)),
            KilledWriter.class,
            what,
            file.toString(),
            folder.resolve("journal").toString(),
            Integer.toString(round));
    Process writer =
        new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    try (BufferedReader out = writer.inputReader(UTF_8)) {
      String awaited = random.nextInt(5) == 0 ? "opening" : "open";
      assertThat(out.lines().anyMatch(awaited::equals)).isTrue();
      assertThat(writer.waitFor(Duration.ofMillis(random.nextInt(round % 5 == 4 ? 1500 : 400))))
          .as("it has failed")
          .isFalse();
    } finally {
      writer.destroyForcibly().waitFor();
    }
  }

  /** Also brings the journal up to what has come of the changes that were under way. */
  private static int checkHandles(Path file, Journal journal, int round) {
    int live = 0;
    try (Handles handles = Handles.open(file, KilledWriter.config(round))) {
      for (int cell = 0; cell < KilledWriter.CELLS; cell++) {
        assertThat(handles.tryPin(journal.get(cell, Word.LAST_FREED))).isNull();
        long version = journal.get(cell, Word.VERSION);
        long begun = journal.get(cell, Word.BEGUN_VERSION);
        try (Pin pin = version == 0 ? null : handles.tryPin(journal.get(cell, Word.HANDLE))) {
          long now = 0;
          if (pin == null) {
            assertThat(List.of(version, begun)).contains(0L);
          } else {
            byte[] bytes = pin.segment().toArray(JAVA_BYTE);
            byte[] expected = KilledWriter.bytesOf(version);
            int kept = Math.min(bytes.length, expected.length);
            assertThat(bytes.length).isIn(expected.length, KilledWriter.bytesOf(begun).length);
            assertThat(Arrays.mismatch(bytes, 0, kept, expected, 0, kept)).isEqualTo(-1);
            // What a realloc has added may not have been written.
            now = (version & -(1 << 20)) | kept;
            begun = (version & -(1 << 20)) | bytes.length;
            live++;
          }
          journal.set(cell, Word.VERSION, now);
          journal.set(cell, Word.BEGUN_VERSION, now == 0 ? 0 : begun);
        }
      }
      handles.heap().verify();
      assertThat(handles.stats().liveBlocks())
          .isBetween((long) live, live + (round + 1L) * KilledWriter.THREADS);
    }
    return live;
  }

  private static int checkCache(Path file, Journal journal, int round) {
    int live = 0;
    try (OffHeapCache cache = OffHeapCache.builder(KilledWriter.config(round)).file(file).build()) {
      for (int cell = 0; cell < KilledWriter.CELLS; cell++) {
        byte[] found = cache.get(Longs.toByteArray(cell));
        long version = 0;
        if (found != null) {
          version =
              journal.get(
                  cell,
                  Arrays.equals(found, KilledWriter.bytesOf(journal.get(cell, Word.VERSION)))
                      ? Word.VERSION
                      : Word.BEGUN_VERSION);
          assertThat(version != 0 && Arrays.equals(found, KilledWriter.bytesOf(version))).isTrue();
          live++;
        } else {
          long evicted = journal.get(cell, Word.HASH_OF_EVICTED);
          assertThat(
                  List.of(journal.get(cell, Word.VERSION), journal.get(cell, Word.BEGUN_VERSION)))
              .as("a missing entry was removed or evicted")
              .anyMatch(
                  each -> each == 0 || Arrays.hashCode(KilledWriter.bytesOf(each)) == evicted);
        }
        journal.set(cell, Word.VERSION, version);
        journal.set(cell, Word.BEGUN_VERSION, version);
      }
      cache.clear();
      assertThat(cache.heap().stats().liveBlocks()).as("the index's one block").isOne();
    }
    return live;
  }
}
