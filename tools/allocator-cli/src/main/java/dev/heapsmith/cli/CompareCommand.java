package dev.heapsmith.cli;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.cli.replay.Comparison;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.DataReport;
import dev.heapsmith.cli.report.HtmlReport;
import dev.heapsmith.cli.report.TableReport;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.Trace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "compare", description = "Replay traces on several heaps, and rank them.")
final class CompareCommand extends Subcommand {
  private static final String CLEAR_LINE = "\r\033[K";

  enum Format {
    TABLE,
    CSV,
    JSON
  }

  @CommandLine.Parameters(
      paramLabel = "TRACE",
      arity = "1..*",
      description = ".rep files or mtrace logs, plain or gzipped.")
  List<Path> files = new ArrayList<>();

  @CommandLine.Option(
      names = "--heap",
      paramLabel = "TYPE[,KEY=VALUE]...",
      description =
          "A heap to try, or glibc. May be repeated. The default is all that can serve the trace.")
  List<String> heaps = new ArrayList<>();

  @CommandLine.Option(
      names = "--format",
      paramLabel = "table|csv|json",
      description = "The default is table.")
  Format format = Format.TABLE;

  @CommandLine.Option(
      names = "--html",
      paramLabel = "FILE",
      description = "Also write a page with charts and maps.")
  @Nullable Path html;

  @CommandLine.Option(
      names = "--max-size",
      paramLabel = "SIZE",
      description = "The limit that the program runs under. Every heap must serve within it.")
  @Nullable String maxSize;

  private final List<String> unserved = new ArrayList<>();

  @Override
  Optional<String> shortfall() {
    return unserved.isEmpty()
        ? Optional.empty()
        : Optional.of("no heap can serve " + String.join(", ", unserved));
  }

  @Override
  String output() throws IOException {
    // All input is checked before the first slow step.
    long limit =
        maxSize == null
            ? Long.MAX_VALUE
            : HeapConfig.builder("compare").option("max-size", maxSize).build().maxSize();
    List<Contestant> named = heaps.stream().map(Contestant::new).toList();
    named.forEach(Contestant::check);
    List<Trace> traces = new ArrayList<>();
    for (Path file : files) {
      traces.add(readToReplay(file));
    }
    if (html != null) {
      checkWritable(html);
    }
    List<Comparison> comparisons = new ArrayList<>();
    for (int i = 0; i < files.size(); i++) {
      String name = files.get(i).toString();
      List<Contestant> contestants =
          named.isEmpty() ? Contestant.defaultsFor(traces.get(i)) : named;
      comparisons.add(
          Comparison.run(
              name,
              traces.get(i),
              contestants.stream().map(contestant -> contestant.limitedTo(limit)).toList(),
              main.plugins(),
              step -> progress(name + ": " + step)));
      if (comparisons.getLast().fastest().isEmpty()
          && contestants.stream().anyMatch(Contestant::isHeap)) {
        unserved.add(name);
      }
    }
    progress("");
    if (html != null) {
      Files.writeString(html, HtmlReport.of(comparisons));
    }
    return switch (format) {
      case TABLE -> TableReport.of(comparisons);
      case CSV -> DataReport.csv(comparisons);
      case JSON -> DataReport.json(comparisons);
    };
  }

  private Trace readToReplay(Path file) throws IOException {
    Trace trace = read(file);
    if (trace.operations() == 0) {
      throw new IOException(file + " has no operations to replay");
    }
    return trace;
  }

  private void checkWritable(Path page) throws IOException {
    for (Path file : files) {
      if (Files.exists(page) && Files.isSameFile(page, file)) {
        throw new IOException("--html " + page + " would overwrite a trace");
      }
    }
    Path folder = page.toAbsolutePath().getParent();
    if (Files.isDirectory(page)
        || folder == null
        || !Files.isWritable(Files.exists(page) ? page : folder)) {
      throw new IOException(
          "--html "
              + page
              + " cannot be written: it is a folder, or its folder is missing or read-only");
    }
  }

  private void progress(String step) {
    if (Terminal.isStandardError()) {
      spec.commandLine().getErr().append(CLEAR_LINE).append(Text.printable(step)).flush();
    }
  }
}
