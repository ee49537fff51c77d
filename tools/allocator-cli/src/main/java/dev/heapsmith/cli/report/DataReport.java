package dev.heapsmith.cli.report;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.cli.replay.Comparison;
import dev.heapsmith.cli.replay.Result;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Results for programs and spreadsheets. */
public final class DataReport {
  private static final List<String> COLUMNS =
      List.of(
          "trace",
          "heap",
          "operations",
          "peakLiveBytes",
          "nsPerOperation",
          "peakReservedBytes",
          "utilisation",
          "error");

  private DataReport() {}

  public static String csv(List<Comparison> comparisons) {
    StringBuilder csv = new StringBuilder(String.join(",", COLUMNS) + "\n");
    for (Comparison comparison : comparisons) {
      for (Result result : comparison.results()) {
        Map<String, Object> row = describe(comparison);
        row.putAll(describe(comparison, result));
        csv.append(
            COLUMNS.stream()
                .map(column -> cell(row.getOrDefault(column, "")))
                .collect(Collectors.joining(",", "", "\n")));
      }
    }
    return csv.toString();
  }

  private static String cell(Object value) {
    if (!(value instanceof String raw)) {
      return value.toString();
    }
    // A spreadsheet would run a cell that starts like a formula.
    String text = Text.printable(raw).replaceFirst("^\\h*[=+\\-@]", "'$0");
    return text.matches(".*[\",;].*") ? '"' + text.replace("\"", "\"\"") + '"' : text;
  }

  public static String json(List<Comparison> comparisons) {
    return Text.json(
        comparisons.stream()
            .map(
                comparison -> {
                  Map<String, Object> trace = describe(comparison);
                  trace.put(
                      "results",
                      comparison.results().stream()
                          .map(result -> describe(comparison, result))
                          .toList());
                  comparison
                      .fastest()
                      .ifPresent(
                          result ->
                              trace.put(
                                  "fastest", TableReport.configuration(result).lines().toList()));
                  comparison
                      .tightest()
                      .ifPresent(
                          result ->
                              trace.put(
                                  "tightest", TableReport.configuration(result).lines().toList()));
                  return trace;
                })
            .toList());
  }

  private static Map<String, Object> describe(Comparison comparison) {
    Map<String, Object> values = new LinkedHashMap<>();
    values.put("trace", comparison.traceName());
    values.put("operations", comparison.trace().operations());
    values.put("peakLiveBytes", comparison.trace().summary().peakLiveBytes());
    return values;
  }

  private static Map<String, Object> describe(Comparison comparison, Result result) {
    Map<String, Object> values = new LinkedHashMap<>();
    values.put("heap", result.contestant().spec());
    if (result.served()) {
      values.put("nsPerOperation", rounded(result.nanosPerOperation(), 1));
      values.put("peakReservedBytes", result.peakReservedBytes());
      values.put("utilisation", rounded(comparison.utilisation(result), 4));
    } else {
      values.put("error", requireNonNull(result.failure()));
    }
    return values;
  }

  private static BigDecimal rounded(double value, int decimals) {
    return BigDecimal.valueOf(value).setScale(decimals, RoundingMode.HALF_EVEN);
  }
}
