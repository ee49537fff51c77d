package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import com.google.common.math.Quantiles;
import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Allocators that take short turns at one workload. The machine's speed flips within seconds, so
 * only times from the same round can be compared.
 *
 * @param nanos by allocator, and then by round
 * @param residentBytes likewise: the peak of each turn
 */
record Match(Map<String, double[]> nanos, Map<String, double[]> residentBytes) {
  static final int ROUNDS = 15;
  private static final int TURN_MILLIS = 30;
  private static final int WARM_UP_MILLIS = 1500;

  static Match play(Jvms jvms, String workload, Collection<String> peers) throws IOException {
    Map<String, TurnTaker> players = new LinkedHashMap<>();
    Map<String, double[]> nanos = new LinkedHashMap<>();
    Map<String, double[]> residentBytes = new LinkedHashMap<>();
    try {
      for (String peer : peers) {
        TurnTaker player = new TurnTaker(jvms, peer, workload);
        players.put(peer, player);
        nanos.put(peer, new double[ROUNDS]);
        residentBytes.put(peer, new double[ROUNDS]);
        player.nanosOver(WARM_UP_MILLIS);
        player.takePeakResidentBytes();
      }
      for (int round = 0; round < ROUNDS; round++) {
        for (Map.Entry<String, TurnTaker> player : players.entrySet()) {
          requireNonNull(nanos.get(player.getKey()))[round] =
              player.getValue().nanosOver(TURN_MILLIS);
        }
        // After the round, so that its turns stay close together.
        for (Map.Entry<String, TurnTaker> player : players.entrySet()) {
          requireNonNull(residentBytes.get(player.getKey()))[round] =
              player.getValue().takePeakResidentBytes();
        }
      }
      return new Match(nanos, residentBytes);
    } finally {
      players.values().forEach(TurnTaker::close);
    }
  }

  double medianNanos(String peer) {
    return Quantiles.median().compute(requireNonNull(nanos.get(peer)));
  }

  /** Takes the median turn, as a compilation can raise the peak of a few. */
  double peakResidentBytes(String peer) {
    return Quantiles.median().compute(requireNonNull(residentBytes.get(peer)));
  }

  /** Returns how many times as fast one is as a rival. */
  double speedup(String subject, String rival) {
    double[] ours = requireNonNull(nanos.get(subject));
    double[] theirs = requireNonNull(nanos.get(rival));
    return Quantiles.median()
        .compute(
            IntStream.range(0, ROUNDS).mapToDouble(round -> theirs[round] / ours[round]).toArray());
  }
}
