package dev.heapsmith.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * Matches on one workload, each with new JVMs. Where the compiled code happens to lie makes a
 * launch up to a third slower for life, which no number of turns evens out.
 */
record Series(List<Match> matches) {
  static Series play(Jvms jvms, String workload, Collection<String> peers, int launches)
      throws IOException {
    List<Match> matches = new ArrayList<>();
    for (int launch = 0; launch < launches; launch++) {
      matches.add(Match.play(jvms, workload, peers));
    }
    return new Series(matches);
  }

  double nanos(String peer) {
    return geometricMean(matches.stream().mapToDouble(match -> match.medianNanos(peer)));
  }

  /** Returns how many times as fast one is as the fastest of some rivals, or NaN if none played. */
  double speedup(String subject, List<String> rivals) {
    return rivals.stream()
        .filter(matches.getFirst().nanos()::containsKey)
        .mapToDouble(
            rival ->
                geometricMean(matches.stream().mapToDouble(match -> match.speedup(subject, rival))))
        .min()
        .orElse(Double.NaN);
  }

  static double geometricMean(DoubleStream values) {
    return Math.exp(values.map(Math::log).average().orElseThrow());
  }
}
