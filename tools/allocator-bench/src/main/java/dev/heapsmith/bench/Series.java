package dev.heapsmith.bench;

import com.google.common.math.Quantiles;
import com.google.common.primitives.Doubles;
import dev.heapsmith.bench.workloads.Workloads;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.DoubleStream;

/**
 * Matches on one workload, each with new JVMs. Where the compiled code happens to lie makes a
 * launch up to a third slower for life, which no number of turns evens out.
 */
record Series(List<Match> matches, double peakLiveBytes) {
  static Series play(Jvms jvms, String workload, Collection<String> peers, int launches)
      throws IOException {
    List<Match> matches = new ArrayList<>();
    for (int launch = 0; launch < launches; launch++) {
      matches.add(Match.play(jvms, workload, peers));
    }
    return new Series(matches, Workloads.peakLiveBytes(workload));
  }

  double nanos(String peer) {
    return geometricMean(matches.stream().mapToDouble(match -> match.medianNanos(peer)));
  }

  /** Returns peak resident bytes over peak live bytes, or NaN if either is unknown. */
  double residentOverLive(String peer) {
    return geometricMean(matches.stream().mapToDouble(match -> match.peakResidentBytes(peer)))
        / peakLiveBytes;
  }

  /** Returns how many times as fast one is as a rival. */
  double speedup(String subject, String rival) {
    return geometricMean(matches.stream().mapToDouble(match -> match.speedup(subject, rival)));
  }

  /** Returns the speedup of the slowest launch over that of the median one. */
  double slowestLaunch(String subject, String rival) {
    double[] speedups =
        matches.stream().mapToDouble(match -> match.speedup(subject, rival)).toArray();
    return Doubles.min(speedups) / Quantiles.median().compute(speedups);
  }

  /** Returns the rival that one leads by the least, among those that played. */
  Optional<String> fastest(String subject, List<String> rivals) {
    return rivals.stream()
        .filter(matches.getFirst().nanos()::containsKey)
        .min(Comparator.comparingDouble(rival -> speedup(subject, rival)));
  }

  static double geometricMean(DoubleStream values) {
    return Math.exp(values.map(Math::log).average().orElseThrow());
  }
}
