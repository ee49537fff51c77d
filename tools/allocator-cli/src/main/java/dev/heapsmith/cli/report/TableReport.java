package dev.heapsmith.cli.report;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.cli.replay.Comparison;
import dev.heapsmith.cli.replay.Result;
import dev.heapsmith.cli.trace.Trace;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Results for a person at a terminal. */
public final class TableReport {
  static final List<String> HEADINGS = List.of("heap", "ns/op", "peak reserved", "utilisation");

  private TableReport() {}

  public static String of(List<Comparison> comparisons) {
    return comparisons.stream().map(TableReport::of).collect(Collectors.joining("\n"));
  }

  private static String of(Comparison comparison) {
    List<List<String>> rows = new ArrayList<>(List.of(HEADINGS));
    comparison.results().forEach(result -> rows.add(cells(comparison, result)));
    return Text.printable(comparison.traceName())
        + ": "
        + summary(comparison)
        + "\n\n"
        + Text.table(rows)
        + advice(comparison);
  }

  static String summary(Comparison comparison) {
    Trace.Summary summary = comparison.trace().summary();
    return Text.format(
        "%,d operations, peak %,d live bytes", summary.operations(), summary.peakLiveBytes());
  }

  static List<String> cells(Comparison comparison, Result result) {
    String name = result.contestant().spec();
    return result.served()
        ? List.of(
            name,
            Text.format("%,.1f", result.nanosPerOperation()),
            Text.format("%,d", result.peakReservedBytes()),
            Text.format("%.1f%%", 100 * comparison.utilisation(result)))
        : List.of(name, requireNonNull(result.failure()));
  }

  /** Returns lines for {@code heapsmith.properties}. */
  static String advice(Comparison comparison) {
    return comparison.fastest().map(result -> "\n# fastest\n" + configuration(result)).orElse("")
        + comparison.tightest().map(result -> "\n# tightest\n" + configuration(result)).orElse("");
  }

  static String configuration(Result result) {
    return result.contestant().settings().entrySet().stream()
        // As a default, the limit would hold for each of a program's heaps.
        .filter(setting -> !setting.getKey().equals("max-size"))
        .map(setting -> Text.printable("heapsmith.default." + setting).replace("\\", "\\\\") + "\n")
        .collect(Collectors.joining());
  }
}
