package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Multimaps;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The questions of a run, with the series that was played on each workload. */
record Answers(List<Question> questions, Map<String, Series> series) {
  /**
   * Returns how many times as fast ours is as the rival's fastest variant, or NaN if none played.
   */
  double speedup(Question question, String rival) {
    return fastestVariant(question, rival)
        .map(variant -> seriesOf(question).speedup(question.subject(), variant))
        .orElse(Double.NaN);
  }

  private Optional<String> fastestVariant(Question question, String rival) {
    return seriesOf(question).fastest(question.subject(), Question.variantsOf(rival));
  }

  private String rivalCell(Question question, String rival) {
    return Markdown.number(speedup(question, rival), 2)
        + fastestVariant(question, rival).map(variant -> memoryNote(question, variant)).orElse("");
  }

  private double slowestLaunch(Question question) {
    return fastestVariant(question, question.rivals().getFirst())
        .map(variant -> seriesOf(question).slowestLaunch(question.subject(), variant))
        .orElse(Double.NaN);
  }

  private String memoryNote(Question question, String peer) {
    double ratio = seriesOf(question).residentOverLive(peer);
    return Double.isNaN(ratio) ? "" : " (" + Markdown.number(ratio, 2) + ")";
  }

  private Series seriesOf(Question question) {
    return requireNonNull(series.get(question.workload()));
  }

  /** Returns a table for each set of rivals. */
  String text() {
    return Multimaps.index(questions, Question::rivals).asMap().entrySet().stream()
        .map(group -> table(group.getKey(), group.getValue()))
        .collect(
            Collectors.joining(
                "\n",
                "",
                """

                In brackets: that allocator's peak resident bytes over peak live bytes.
                The slowest launch is given over the median one, both beside the first rival.
                """));
  }

  private String table(List<String> rivals, Collection<Question> asked) {
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                Markdown.row(
                    "Times as fast as",
                    Stream.concat(
                        rivals.stream(), Stream.of("our ns", "live MiB", "slowest launch")))));
    Multimaps.index(asked, Question::subject)
        .asMap()
        .forEach(
            (subject, its) -> {
              for (Question question : its) {
                rows.add(
                    Markdown.row(
                        subject + ", " + question.workload(),
                        Stream.concat(
                            rivals.stream().map(rival -> rivalCell(question, rival)),
                            Stream.of(
                                Markdown.number(seriesOf(question).nanos(subject), 1)
                                    + memoryNote(question, subject),
                                Markdown.mebibytes(seriesOf(question).peakLiveBytes()),
                                Markdown.number(slowestLaunch(question), 2)))));
              }
              List<Question> small =
                  its.stream()
                      .filter(question -> Question.SMALL_BLOCKS.contains(question.workload()))
                      .toList();
              if (small.size() > 2) {
                rows.add(
                    Markdown.row(
                        subject + ", mean of " + small.size() + " on small blocks",
                        Stream.concat(
                            rivals.stream()
                                .map(
                                    rival ->
                                        Markdown.number(
                                            Series.geometricMean(
                                                small.stream()
                                                    .mapToDouble(
                                                        question -> speedup(question, rival))),
                                            2)),
                            Stream.of("", "", ""))));
              }
            });
    return Markdown.table(rows);
  }
}
