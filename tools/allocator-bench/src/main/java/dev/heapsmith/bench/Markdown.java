package dev.heapsmith.bench;

import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Tables that read well in a terminal, and paste into the manual. */
final class Markdown {
  private Markdown() {}

  static String table(List<List<String>> rows) {
    int[] widths =
        IntStream.range(0, rows.getFirst().size())
            .map(
                column ->
                    rows.stream().mapToInt(row -> row.get(column).length()).max().orElseThrow())
            .toArray();
    List<String> lines =
        rows.stream()
            .map(
                row ->
                    line(
                        widths,
                        column ->
                            column == 0
                                ? Strings.padEnd(row.get(column), widths[column], ' ')
                                : Strings.padStart(row.get(column), widths[column], ' ')))
            .collect(Collectors.toCollection(ArrayList::new));
    lines.add(
        1,
        line(
            widths,
            column -> "-".repeat(Math.max(1, widths[column] - 1)) + (column == 0 ? "-" : ":")));
    return String.join("", lines);
  }

  private static String line(int[] widths, IntFunction<String> cell) {
    return IntStream.range(0, widths.length)
        .mapToObj(cell)
        .collect(Collectors.joining(" | ", "| ", " |\n"));
  }

  static List<String> row(String label, Stream<String> cells) {
    return Stream.concat(Stream.of(label), cells).toList();
  }

  static String mebibytes(double bytes) {
    return number(bytes / (1 << 20), 1);
  }

  static String number(double value, int decimals) {
    return Double.isNaN(value) ? "-" : String.format(Locale.ROOT, "%." + decimals + "f", value);
  }
}
