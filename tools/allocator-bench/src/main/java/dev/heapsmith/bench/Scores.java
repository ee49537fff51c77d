package dev.heapsmith.bench;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The costs of one run. A time is the best of the rounds, since a busy machine only ever adds. */
final class Scores {
  private final Map<List<String>, List<Forks.Cost>> costs = new LinkedHashMap<>();

  void add(String allocator, String workload, Forks.Cost cost) {
    costs.computeIfAbsent(List.of(allocator, workload), key -> new ArrayList<>()).add(cost);
  }

  /** Returns NaN for what was not measured, which every ratio then inherits. */
  double nanos(String allocator, String workload) {
    return rounds(allocator, workload).mapToDouble(Forks.Cost::nanos).min().orElse(Double.NaN);
  }

  /** Returns the worst of the rounds. */
  double garbage(String allocator, String workload) {
    return rounds(allocator, workload)
        .mapToDouble(Forks.Cost::garbageBytes)
        .max()
        .orElse(Double.NaN);
  }

  /** Returns how many times as fast as the fastest of some rivals the slab heap is. */
  double speedup(List<String> rivals, String workload) {
    return rivals.stream()
            .mapToDouble(rival -> nanos(rival, workload))
            .filter(Double::isFinite)
            .min()
            .orElse(Double.NaN)
        / nanos("slab", workload);
  }

  double meanSpeedup(List<String> rivals, List<String> workloads) {
    return Math.exp(
        workloads.stream()
            .mapToDouble(workload -> Math.log(speedup(rivals, workload)))
            .filter(Double::isFinite)
            .average()
            .orElse(Double.NaN));
  }

  private Stream<Forks.Cost> rounds(String allocator, String workload) {
    return costs.getOrDefault(List.of(allocator, workload), List.of()).stream();
  }
}
