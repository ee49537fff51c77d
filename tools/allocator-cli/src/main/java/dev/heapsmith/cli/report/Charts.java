package dev.heapsmith.cli.report;

import dev.heapsmith.Sizes;
import dev.heapsmith.cli.replay.Footprint;
import dev.heapsmith.cli.trace.Trace;
import java.util.Arrays;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The SVG charts of the HTML report. They hold no text of the user's. */
final class Charts {
  private static final int WIDTH = 960;
  private static final int HEIGHT = 130;
  private static final int AXIS = 18;

  private Charts() {}

  /** Draws live bytes over reserved bytes, on a scale that all the heaps of a trace share. */
  static String timeline(Footprint footprint, int operations, long topBytes) {
    return svg(
        "timeline",
        "Live and reserved bytes over time",
        area("reserved", footprint, Footprint.Sample::reservedBytes, operations, topBytes)
            + area("live", footprint, Footprint.Sample::liveBytes, operations, topBytes)
            + Text.format("<path class=\"grid\" d=\"M0 %dh%d\"/>", AXIS, WIDTH)
            + label(0, AXIS - 5, "start", Text.format("%,d bytes", topBytes))
            + label(0, HEIGHT + AXIS - 4, "start", "0")
            + label(WIDTH, HEIGHT + AXIS - 4, "end", Text.format("%,d operations", operations)));
  }

  private static String area(
      String style,
      Footprint footprint,
      ToLongFunction<Footprint.Sample> bytes,
      int operations,
      long topBytes) {
    return footprint.timeline().stream()
        .map(
            sample ->
                Text.format(
                    "%.0f,%.1f",
                    (double) WIDTH * sample.operation() / Math.max(1, operations - 1),
                    HEIGHT
                        - (double) (HEIGHT - AXIS)
                            * bytes.applyAsLong(sample)
                            / Math.max(1, topBytes)))
        .collect(
            Collectors.joining(
                " ",
                "<polygon class=\"" + style + "\" points=\"0," + HEIGHT + " ",
                " " + WIDTH + "," + HEIGHT + "\"/>"));
  }

  /** Draws how many requests fall under each power of two. */
  static String histogram(Trace trace) {
    long[] counts = new long[Long.SIZE];
    trace
        .requestedSizes()
        .forEach(
            size ->
                counts[
                    Math.min(62, Long.SIZE - Long.numberOfLeadingZeros(Math.max(16, size) - 1))]++);
    int[] used = IntStream.range(0, counts.length).filter(bits -> counts[bits] > 0).toArray();
    long most = Arrays.stream(counts).max().orElseThrow();
    StringBuilder bars = new StringBuilder();
    for (int i = 0; i < used.length; i++) {
      double slot = (double) WIDTH / Math.max(used.length, 12);
      double height = Math.max(1, (double) (HEIGHT - AXIS) * counts[used[i]] / most);
      bars.append(
              Text.format(
                  "<rect class=\"live\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\"/>",
                  i * slot + 3, HEIGHT - height, slot - 6, height))
          .append(
              label(
                  (i + 0.5) * slot,
                  HEIGHT - height - 4,
                  "middle",
                  Text.format("%,d", counts[used[i]])))
          .append(
              label((i + 0.5) * slot, HEIGHT + AXIS - 4, "middle", Sizes.format(1L << used[i])));
    }
    return svg("histogram", "Requests by size", bars.toString());
  }

  private static String label(double x, double y, String anchor, String text) {
    return Text.format(
        "<text x=\"%.0f\" y=\"%.0f\" text-anchor=\"%s\">%s</text>", x, y, anchor, text);
  }

  private static String svg(String style, String description, String content) {
    return Text.format(
        "<svg class=\"%s\" role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %d %d\">%s</svg>%n",
        style, description, WIDTH, HEIGHT + AXIS, content);
  }
}
