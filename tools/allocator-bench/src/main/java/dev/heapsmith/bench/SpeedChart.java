package dev.heapsmith.bench;

import com.google.common.html.HtmlEscapers;
import dev.heapsmith.cli.report.Text;
import java.util.List;

/** Draws how many times as fast as each rival the slab heap is, on a logarithmic scale. */
final class SpeedChart {
  private static final int PANEL = 200;
  private static final int LEFT = 130;
  private static final int TOP = 56;
  private static final int ROW = 22;
  private static final int PIXELS_PER_DOUBLING = 28;

  private SpeedChart() {}

  static String svg(Answers answers) {
    Question first = answers.questions().getFirst();
    List<Question> rows =
        answers.questions().stream()
            .filter(
                question ->
                    question.subject().equals(first.subject())
                        && question.rivals().equals(first.rivals()))
            .toList();
    int height = TOP + ROW * rows.size() + 10;
    StringBuilder svg =
        new StringBuilder(
            Text.format(
                "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\">%n"
                    + "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>%n",
                LEFT + PANEL * first.rivals().size(), height));
    svg.append(
        text(
            10,
            18,
            "start",
            "How many times as fast "
                + first.subject()
                + " is. Blue is a win, orange a loss; the scale is logarithmic."));
    for (int row = 0; row < rows.size(); row++) {
      svg.append(text(10, TOP + row * ROW + 12, "start", rows.get(row).workload()));
    }
    int axis = LEFT + PANEL / 3;
    for (String rival : first.rivals()) {
      svg.append(text(axis, TOP - 12, "middle", rival));
      for (int row = 0; row < rows.size(); row++) {
        svg.append(bar(axis, TOP + row * ROW, answers.speedup(rows.get(row), rival)));
      }
      svg.append(
          Text.format("<path d=\"M%d %dV%d\" stroke=\"#202124\"/>%n", axis, TOP - 4, height - 10));
      axis += PANEL;
    }
    return svg.append("</svg>\n").toString();
  }

  private static String bar(int axis, int y, double speedup) {
    if (Double.isNaN(speedup)) {
      return "";
    }
    double width = PIXELS_PER_DOUBLING * Math.log(speedup) / Math.log(2);
    return Text.format(
            "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"16\" fill=\"%s\"/>%n",
            axis + Math.min(0, width), y, Math.abs(width), speedup >= 1 ? "#1b5ea8" : "#e8710a")
        + text(axis + Math.max(0, width) + 4, y + 12, "start", Markdown.number(speedup, 2));
  }

  private static String text(double x, int y, String anchor, String text) {
    return Text.format(
        "<text x=\"%.0f\" y=\"%d\" text-anchor=\"%s\">%s</text>%n",
        x, y, anchor, HtmlEscapers.htmlEscaper().escape(text));
  }
}
