package dev.heapsmith.cli.report;

import com.google.common.html.HtmlEscapers;
import dev.heapsmith.cli.replay.Comparison;
import dev.heapsmith.cli.replay.Footprint;
import dev.heapsmith.cli.replay.Result;
import java.util.List;
import java.util.stream.Collectors;

/** Results as one page with pictures. It has no script, and loads nothing. */
public final class HtmlReport {
  private static final String HEAD =
      """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <title>Heapsmith comparison</title>
      <style>
      body { font: 15px/1.45 system-ui, sans-serif; color: #202124; background: #fff;
        max-width: 960px; margin: 1.5em auto; padding: 0 1em; overflow-wrap: anywhere }
      h1 { font-size: 1.5em; margin-bottom: 0 }
      h2 { font-size: 1.15em; margin: 1.3em 0 0 }
      p { margin: .3em 0; color: #5f6368 }
      .summary { display: flex; flex-wrap: wrap; gap: 0 3em; align-items: start; margin-top: 1em }
      table { border-collapse: collapse; font-variant-numeric: tabular-nums }
      th, td { padding: .25em .9em; border-bottom: 1px solid #dadce0; text-align: right }
      th:first-child, td:first-child, td[colspan] { text-align: left }
      pre { margin: 0; padding: .6em 1em; background: #f1f3f4; font-size: 13px; white-space: pre-wrap }
      svg { display: block; width: 100% }
      text { font-size: 11px; fill: #5f6368 }
      .live { fill: #1b5ea8 }
      .reserved { fill: #c9ced6 }
      .grid { stroke: #dadce0 }
      </style>
      """;

  private HtmlReport() {}

  public static String of(List<Comparison> comparisons) {
    return comparisons.stream()
        .map(HtmlReport::section)
        .collect(Collectors.joining("", HEAD, "</html>\n"));
  }

  private static String section(Comparison comparison) {
    StringBuilder html =
        new StringBuilder(element("h1", comparison.traceName()))
            .append(element("p", TableReport.summary(comparison)))
            .append("<div class=\"summary\"><table><tr>");
    TableReport.HEADINGS.forEach(heading -> html.append(element("th", heading)));
    for (Result result : comparison.results()) {
      List<String> cells = TableReport.cells(comparison, result);
      html.append("<tr>").append(element("td", cells.getFirst()));
      cells.stream()
          .skip(1)
          .forEach(
              cell ->
                  html.append(result.served() ? "<td>" : "<td colspan=\"3\">")
                      .append(escape(cell)));
    }
    html.append("</table>")
        .append(element("pre", TableReport.advice(comparison).strip()))
        .append("</div>")
        .append(element("h2", "Requests by size"))
        .append(element("p", "Each bar counts the requests up to its size."))
        .append(Charts.histogram(comparison.trace()));
    long top =
        comparison.results().stream()
            .filter(Result::served)
            .mapToLong(Result::peakReservedBytes)
            .max()
            .orElse(0);
    for (Result result : comparison.results()) {
      Footprint footprint = result.footprint();
      if (footprint != null) {
        html.append(element("h2", result.contestant().spec()))
            .append(element("p", "Live bytes (blue) and reserved bytes (grey) over the trace."))
            .append(Charts.timeline(footprint, comparison.trace().operations(), top));
        if (!footprint.mapSvg().isEmpty()) {
          html.append(element("p", "At the peak, " + footprint.mapCaption()))
              .append(footprint.mapSvg());
        }
      }
    }
    return html.toString();
  }

  private static String element(String tag, String text) {
    return "<" + tag + ">" + escape(text) + "</" + tag + ">\n";
  }

  private static String escape(String text) {
    return HtmlEscapers.htmlEscaper().escape(text);
  }
}
