package dev.heapsmith.cli.report;

import com.google.common.base.Strings;
import com.google.errorprone.annotations.FormatMethod;
import com.google.gson.GsonBuilder;
import java.util.List;
import java.util.Locale;

/** Formatting that the reports share. */
public final class Text {
  private Text() {}

  /** Formats the same in every locale. */
  @FormatMethod
  public static String format(String format, Object... values) {
    return String.format(Locale.ROOT, format, values);
  }

  /** Keeps users' text from being read as a terminal's commands. */
  public static String printable(String text) {
    return text.replaceAll("\\p{Cc}", "?");
  }

  public static String json(Object value) {
    return new GsonBuilder().setPrettyPrinting().disableHtmlEscaping().create().toJson(value)
        + "\n";
  }

  /** Lines columns up. Numbers go to the right; the last cell of a short row runs on. */
  public static String table(List<List<String>> rows) {
    int columns = rows.stream().mapToInt(List::size).max().orElse(0);
    int[] widths = new int[columns];
    boolean[] numeric = new boolean[columns];
    for (List<String> row : rows) {
      for (int i = 0; i < (row.size() == columns ? columns : row.size() - 1); i++) {
        widths[i] = Math.max(widths[i], row.get(i).length());
        numeric[i] |= row.get(i).matches("[\\d,]+(\\.\\d+%?|%)|\\d{1,3}(,\\d{3})+");
      }
    }
    StringBuilder text = new StringBuilder();
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < row.size(); i++) {
        String cell = printable(row.get(i));
        line.append("  ")
            .append(
                numeric[i]
                    ? Strings.padStart(cell, widths[i], ' ')
                    : Strings.padEnd(cell, widths[i], ' '));
      }
      text.append(line.toString().stripTrailing()).append('\n');
    }
    return text.toString();
  }
}
