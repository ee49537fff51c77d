package dev.heapsmith.bench;

import dev.heapsmith.bench.patterns.MemoryPattern;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Runs each pattern on each allocator in a fresh JVM, and tabulates what became resident. */
final class PatternTable {
  private static final int LIVE = 0;
  private static final int RESIDENT = 1;
  private static final int PARTLY_MAPPED = 2;

  private PatternTable() {}

  static String of(Jvms jvms, List<MemoryPattern> patterns, List<String> allocators)
      throws IOException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(Markdown.row("Resident MiB", Stream.concat(Stream.of("live"), allocators.stream())));
    for (MemoryPattern pattern : patterns) {
      List<double[]> runs = new ArrayList<>();
      for (String allocator : allocators) {
        runs.add(
            jvms.numbersFrom(
                PatternResidence.class, allocator + PatternResidence.JVM_OPTIONS, pattern.name()));
      }
      // With threads, the live bytes depend on their timing. The least flatters no allocator.
      double live =
          runs.stream()
              .filter(run -> run.length > 0)
              .mapToDouble(run -> run[LIVE])
              .min()
              .orElse(Double.NaN);
      rows.add(row(pattern.toString(), Markdown.mebibytes(live), runs, RESIDENT));
      if (pattern.isMeasuredAtEnd()) {
        rows.add(
            row(pattern + ": huge pages partly mapped, machine-wide", "", runs, PARTLY_MAPPED));
      }
    }
    return Markdown.table(rows);
  }

  private static List<String> row(String label, String live, List<double[]> runs, int figure) {
    return Markdown.row(
        label,
        Stream.concat(
            Stream.of(live),
            runs.stream().map(run -> run.length > 0 ? Markdown.mebibytes(run[figure]) : "failed")));
  }
}
