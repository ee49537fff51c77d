package dev.heapsmith.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.replay.Footprint;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class ExamplesTest {
  /** What each example prints, as regular expressions for some of its lines. */
  private static final Map<String, List<String>> EXPECTED =
      Map.ofEntries(
          Map.entry(
              "fifty-kib",
              List.of(
                  "free\\(a\\) +\\|\\.+\\|#+\\|#+\\|\\.+\\| used 20k in 2, free 30k in 2",
                  "free\\(b\\) +\\|\\.+\\| used  0k in 0, free 50k in 1")),
          Map.entry(
              "chunk-size",
              List.of(
                  "chunk-size=16k.*: 7168 bytes.*",
                  "chunk-size=72k.*: 0 bytes.*",
                  ".*direct: 0 bytes.*")),
          Map.entry(
              "symbol-cache",
              List.of("\\d+ symbols cached after \\d{4,} evictions", "calls to the source: 1")),
          Map.entry(
              "budgets",
              List.of(
                  "images .* 3072 KiB: LIMIT",
                  "sessions .*: SOURCE",
                  "sessions .* 2048 KiB: LIMIT",
                  "application held 4096 KiB at most")),
          Map.entry(
              "concurrent-cache",
              Collections.nCopies(
                  3, "values .* [1-9]\\d+ hits, 0 wrong, data in (7[6-9]|[89]\\d)% of the limit")),
          Map.entry(
              "memtable",
              List.of(
                  "80000 gets .*: 0 wrong",
                  "499 keys, from user:1 to user:99, sorted: true",
                  "live blocks after it: 0")),
          Map.entry(
              "warm-restart",
              List.of("first run: 0 hits, 10000 misses", "second run: 10000 hits, 0 misses")),
          Map.entry(
              "sqlite",
              List.of(
                  "create: SQLITE_OK",
                  "insert: SQLITE_NOMEM",
                  "select: SQLITE_OK",
                  "SQLite held [78] MiB at most, left 0 blocks, and made 0 bad frees")),
          Map.entry(
              "openssl",
              List.of(
                  "random bytes: \\p{XDigit}{32}",
                  "OpenSSL made \\d{4,} allocations and 0 bad frees")),
          Map.entry("tlsf", List.of("10000 lines .* moved 0 times")),
          Map.entry("slab", List.of(".* sum 5000050000; 0 blocks are live")),
          Map.entry(
              "tiny-objects",
              List.of(
                  "240000 records.*",
                  "pool .* ns +2[4-9]\\.\\d bytes per object",
                  "Java objects .*",
                  "malloc .*")),
          Map.entry(
              "native-call",
              List.of("strlen: 9", "qsort: \\[1, 3, 5, 7, 9]", "live blocks after it: 0")),
          Map.entry(
              "leak-hunt",
              List.of(
                  "heap 'server' leaks 1024 bytes in 2 blocks",
                  ".*LeakHunt.serve.*",
                  "overrun .* of 12 bytes .* offset 12")),
          Map.entry(
              "failure-paths",
              List.of("careless: with allocation 2 failing.*", "careful: survives all 2 failures")),
          Map.entry(
              "netty",
              List.of("HTTP/1.1 204 No Content: 64 bytes in use", "released: 0 bytes in use")),
          Map.entry("arrow", List.of("squares\\[9999] = 99980001.*", "closed: 0 bytes in use")),
          Map.entry("micrometer", List.of("heapsmith.used\\(.*value=1024.0 bytes")));

  static Stream<String> names() {
    return Examples.ALL.stream().map(Examples.Example::name);
  }

  private static String printedBy(String... arguments) {
    PrintStream before = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      Examples.main(arguments);
    } finally {
      System.setOut(before);
    }
    return printed.toString(UTF_8);
  }

  @ParameterizedTest
  @MethodSource("names")
  void isListedAndPrintsWhatItShould(String name) {
    assertThat(printedBy()).contains(name);
    assertThat(printedBy(name))
        .containsPattern(
            EXPECTED.get(name).stream()
                .map(line -> "^" + line + "$")
                .collect(Collectors.joining("(?s:.*)", "(?m)", "")));
  }

  @Test
  void theMemtablesBenchmarkPrintsARowForEachMap() {
    assertThat(printedBy("memtable", "--bench", "1000"))
        .containsPattern("(?m)^SkipList( +\\d+){6}\\RConcurrentSkipListMap( +\\d+){6}$");
  }

  @Test
  void theJvmExitsCleanlyWithOpenSslOnAHeap(@TempDir Path folder) throws Exception {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:-CreateCoredumpOnCrash",
                "-cp",
                System.getProperty("java.class.path"),
                Examples.class.getName(),
                "openssl")
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .start();
    String printed = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(printed).isZero();
  }

  @Test
  void aRecordingOfSymbolCacheReplaysWithTheSameOperationsAndPeak(@TempDir Path folder) {
    Path file = folder.resolve("symbols.rep");
    System.setProperty("heapsmith.symbols.record", file.toString());
    try {
      String printed = printedBy("symbol-cache");
      Trace trace = TraceReader.read(file);
      long replayedPeak =
          new Contestant("tlsf")
              .footprint(trace).timeline().stream()
                  .mapToLong(Footprint.Sample::liveBytes)
                  .max()
                  .orElseThrow();
      assertThat(printed)
          .contains(
              trace.operations()
                  + " operations, peak "
                  + trace.summary().peakLiveBytes()
                  + " live bytes");
      assertThat(replayedPeak).isEqualTo(trace.summary().peakLiveBytes());
    } finally {
      System.clearProperty("heapsmith.symbols.record");
    }
  }
}
