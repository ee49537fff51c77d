package dev.heapsmith.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.cli.replay.Comparison;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.replay.Result;
import dev.heapsmith.cli.report.DataReport;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import dev.heapsmith.handles.Handles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandsTest {
  @TempDir Path folder;

  private Path file(String name, String text) throws IOException {
    return Files.writeString(folder.resolve(name), text);
  }

  @Test
  void listShowsStrategiesJarsOptionsAndDefaults() {
    assertThat(Run.of("list").out())
        .startsWith("slab (default)")
        .contains("fit=first", "block-size (required)", "purge-delay=1s", "debug-guard=16");
  }

  @ParameterizedTest
  @CsvSource({
    "sqlite.rep.gz,241151,16228208",
    "jq.rep.gz,221397,7539917",
    "cc1.rep.gz,153076,3051033",
    "sqlite-small.mtrace,973,53727"
  })
  void inspectCountsRealTraces(String name, long operations, long peak) {
    JsonObject summary =
        Run.of("inspect", Run.trace(name), "--format", "json").json().getAsJsonObject();
    assertThat(summary.get("operations").getAsLong()).isEqualTo(operations);
    assertThat(summary.get("peakLiveBytes").getAsLong()).isEqualTo(peak);
  }

  @Test
  void inspectShowsPercentilesAndLeaks() throws IOException {
    assertThat(
            Run.of("inspect", file("t", "a 0 10\na 1 20\na 2 3000\nf 0\n"))
                .out()
                .replaceAll(" +", " "))
        .contains("size, p50 20", "size, max 3,000", "blocks never freed 2");
  }

  @Test
  void whatIsSkippedIsCounted() throws IOException {
    assertThat(Run.of("inspect", file("t", "- 0x1\n+ 0x2 0x"), "--format", "json").err())
        .contains("skipped 1 frees", "1 unfinished");
  }

  @Test
  void compareRanksEveryHeapAndEndsWithConfiguration() {
    Run run = Run.of("compare", Run.trace("sqlite-small.mtrace"));
    assertThat(run.err()).isEmpty();
    assertThat(
            run.out()
                .lines()
                .filter(line -> line.endsWith("%"))
                .map(line -> line.strip().replaceFirst(" .*", "")))
        .containsExactlyInAnyOrder("slab", "tlsf", "freelist", "freelist,fit=best", "glibc");
    assertThat(run.out())
        .containsPattern(
            "# fastest\nheapsmith.default.type=\\w+\n(?s).*# tightest\nheapsmith.default.type=");
  }

  @Test
  void aRequestThatAHeapCannotServeIsARowThatSaysSo() throws IOException {
    JsonObject trace =
        Run.of(
                "compare",
                file("t", "a 0 60000 4096\nf 0\n"),
                "--heap",
                "tlsf,max-size=16k",
                "--heap",
                "tlsf,chunk-size=64k",
                "--format",
                "json")
            .json()
            .getAsJsonArray()
            .get(0)
            .getAsJsonObject();
    JsonArray results = trace.getAsJsonArray("results");
    assertThat(results.get(0).getAsJsonObject().get("peakReservedBytes").getAsLong())
        .isEqualTo(65536);
    assertThat(results.get(1).getAsJsonObject().get("error").getAsString())
        .contains("60000", "max-size");
    assertThat(trace.get("tightest"))
        .hasToString("[\"heapsmith.default.type=tlsf\",\"heapsmith.default.chunk-size=64k\"]");
  }

  @Test
  void namesStayTextInASpreadsheet() {
    Trace trace = TraceReader.read(Run.trace("sqlite-small.mtrace"));
    Result failed = new Result(new Contestant("tlsf,fit=\"x\""), 0, null, "@no");
    assertThat(
            DataReport.csv(List.of(new Comparison("=cmd|calc", trace, List.of(failed))))
                .lines()
                .skip(1))
        .containsExactly("'=cmd|calc,\"tlsf,fit=\"\"x\"\"\",973,53727,,,,'@no");
  }

  @Test
  void badInputIsOneLineAndStatusTwo() throws IOException {
    Path good = file("good.rep", "a 0 1\n");
    Map.of(
            "bad.rep:2: size 'ten'", Run.of("compare", file("bad.rep", "a 0 1\na 1 ten\n")),
            "cannot read", Run.of("inspect", folder.resolve("missing")),
            "unknown type 'tslf'", Run.of("compare", good, "--heap", "tslf"),
            "unknown key 'fit'", Run.of("compare", good, "--heap", "tlsf,fit=best"),
            "is not a jar", Run.of("list", "--plugin", good),
            "would overwrite a trace", Run.of("compare", good, "--html", good))
        .forEach(
            (cause, run) -> {
              assertThat(run.err()).hasLineCount(1).contains(cause);
              assertThat(run.status()).isEqualTo(2);
            });
  }

  @Test
  void onlyAHeapThatFitsTheLimitIsRecommended() throws IOException {
    Run run =
        Run.of(
            "compare",
            file("t", "a 0 30000\na 1 100\n"),
            "--max-size",
            "32k",
            "--heap",
            "pool,block-size=30000,max-size=1m",
            "--heap",
            "tlsf");
    assertThat(run.status()).isZero();
    assertThat(run.out())
        .contains("tlsf,max-size=32KiB", "heapsmith.default.type=tlsf")
        .doesNotContain("type=pool", "default.max-size");
  }

  @Test
  void inspectDescribesAHeapInAFile() {
    Path file = folder.resolve("heap");
    try (Handles handles =
        Handles.open(file, HeapConfig.builder("kept").maxSize(1 << 20).build())) {
      handles.malloc(100);
    }
    assertThat(Run.of("inspect", file).out())
        .containsPattern("(?s)holds +handles.*state +closed.*blocks +1\n.*bytes of blocks +128");
    assertThat(
            Run.of("inspect", file, "--format", "json")
                .json()
                .getAsJsonObject()
                .get("capacity")
                .getAsLong())
        .isEqualTo(1 << 20);
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aFailedWriteToTheStandardOutputIsAnError() throws Exception {
    Process tool =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                "list")
            .redirectOutput(new File("/dev/full"))
            .start();
    assertThat(tool.errorReader(UTF_8).lines())
        .contains("heapsmith: cannot write to the standard output");
    assertThat(tool.waitFor()).isEqualTo(2);
  }

  @Test
  void whenNoHeapServesTheStatusIsOne() throws IOException {
    Run run =
        Run.of(
            "compare", file("t", "a 0 60000\n"), "--heap", "tlsf,max-size=16k", "--heap", "glibc");
    assertThat(run.status()).isEqualTo(1);
    assertThat(run.err()).hasLineCount(1).contains("no heap can serve");
    assertThat(run.out()).doesNotContain("# fastest");
  }

  @Test
  void aTraceTooBigForTheJavaHeapIsOneLineAndStatusTwo() throws Exception {
    Process tool =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx24m",
                "-cp",
                System.getProperty("java.class.path"),
                Main.class.getName(),
                "inspect",
                file("big", "a 0 1\nf 0\n".repeat(1_500_000)).toString())
            .redirectErrorStream(true)
            .start();
    assertThat(new String(tool.getInputStream().readAllBytes(), UTF_8))
        .hasLineCount(1)
        .contains("-Xmx");
    assertThat(tool.waitFor()).isEqualTo(2);
  }
}
