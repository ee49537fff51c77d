package dev.heapsmith.bench;

import com.google.common.math.Quantiles;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** The costs of one run, by allocator and workload. Each is the median over the rounds. */
final class Scores {
  private final Map<List<String>, List<Forks.Cost>> costs = new LinkedHashMap<>();

  void add(String allocator, String workload, Forks.Cost cost) {
    costs.computeIfAbsent(List.of(allocator, workload), key -> new ArrayList<>()).add(cost);
  }

  /** Returns NaN for what was not measured, which every ratio then inherits. */
  double nanos(String allocator, String workload) {
    return median(allocator, workload, Forks.Cost::nanos);
  }

  double garbage(String allocator, String workload) {
    return median(allocator, workload, Forks.Cost::garbageBytes);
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

  private double median(String allocator, String workload, ToDoubleFunction<Forks.Cost> figure) {
    List<Forks.Cost> rounds = costs.get(List.of(allocator, workload));
    return rounds == null
        ? Double.NaN
        : Quantiles.median().compute(rounds.stream().mapToDouble(figure).toArray());
  }
}
