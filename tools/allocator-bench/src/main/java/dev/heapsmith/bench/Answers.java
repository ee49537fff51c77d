package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Multimaps;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The questions of a run, with the series that was played on each workload. */
record Answers(List<Question> questions, Map<String, Series> series) {
  double speedup(Question question, String rival) {
    return seriesOf(question).speedup(question.subject(), Question.variantsOf(rival));
  }

  private Series seriesOf(Question question) {
    return requireNonNull(series.get(question.workload()));
  }

  /** Returns a table for each set of rivals. */
  String text() {
    return Multimaps.index(questions, Question::rivals).asMap().entrySet().stream()
        .map(group -> table(group.getKey(), group.getValue()))
        .collect(Collectors.joining("\n"));
  }

  private String table(List<String> rivals, Collection<Question> asked) {
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                Markdown.row(
                    "Times as fast as", Stream.concat(rivals.stream(), Stream.of("our ns")))));
    Multimaps.index(asked, Question::subject)
        .asMap()
        .forEach(
            (subject, its) -> {
              for (Question question : its) {
                rows.add(
                    Markdown.row(
                        subject + ", " + question.workload(),
                        Stream.concat(
                            rivals.stream()
                                .map(rival -> Markdown.number(speedup(question, rival), 2)),
                            Stream.of(Markdown.number(seriesOf(question).nanos(subject), 1)))));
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
                            Stream.of(""))));
              }
            });
    return Markdown.table(rows);
  }
}
