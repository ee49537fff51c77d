package dev.heapsmith.cli.replay;

import dev.heapsmith.cli.trace.Trace;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The results of one trace, fastest first and failures last. */
public record Comparison(String traceName, Trace trace, List<Result> results) {
  private static final Duration WARM_UP = Duration.ofMillis(700);
  private static final Duration ROUND = Duration.ofMillis(80);
  private static final int MIN_ROUNDS = 2;
  private static final int MAX_ROUNDS = 5;

  /** A long trace evens out the noise by itself, so it gets fewer rounds. */
  private static final int OPERATIONS_TO_TIME = 5_000_000;

  /** Replays a trace. The contestants take turns, so that a busy moment of the machine hits all. */
  public static Comparison run(
      String traceName,
      Trace trace,
      List<Contestant> contestants,
      List<Path> plugins,
      Consumer<String> progress)
      throws IOException {
    List<WorkerProcess> workers = new ArrayList<>();
    try {
      for (Contestant contestant : contestants) {
        progress.accept("checking " + contestant.spec());
        workers.add(new WorkerProcess(contestant, plugins));
        workers.getLast().check(trace);
        workers.getLast().time(WARM_UP, false);
      }
      int rounds = Math.clamp(OPERATIONS_TO_TIME / trace.operations(), MIN_ROUNDS, MAX_ROUNDS);
      for (int round = 1; round <= rounds; round++) {
        progress.accept("timing, round " + round + " of " + rounds);
        workers.forEach(worker -> worker.time(ROUND, true));
      }
      return new Comparison(
          traceName,
          trace,
          workers.stream()
              .map(WorkerProcess::result)
              .sorted(Comparator.comparingDouble(Result::nanosPerOperation))
              .toList());
    } finally {
      workers.forEach(WorkerProcess::close);
    }
  }

  /** Returns peak live bytes over peak reserved bytes. */
  public double utilisation(Result result) {
    return (double) trace.summary().peakLiveBytes() / Math.max(1, result.peakReservedBytes());
  }

  public Optional<Result> fastest() {
    return heaps().findFirst();
  }

  public Optional<Result> tightest() {
    return heaps().min(Comparator.comparingLong(Result::peakReservedBytes));
  }

  private Stream<Result> heaps() {
    return results.stream().filter(result -> result.served() && result.contestant().isHeap());
  }
}
