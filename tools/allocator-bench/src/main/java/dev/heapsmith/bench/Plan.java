package dev.heapsmith.bench;

import com.google.common.collect.Multimaps;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.workloads.Workloads;
import java.util.List;
import java.util.stream.Stream;

/** Which allocators run which workloads. */
final class Plan {
  static final List<String> WORKLOADS =
      List.of(
          "churn",
          "fixed-64",
          "histogram",
          "sqlite",
          "jq",
          "cc1",
          "two-threads",
          "producer-consumer",
          "larson",
          "virtual",
          "realloc",
          "zeroed");

  /** Those on which the C allocators are the ones to beat. */
  static final List<String> SINGLE_THREADED = List.of("churn", "histogram", "sqlite", "jq", "cc1");

  static final List<String> ALLOCATORS =
      Stream.of(List.of("slab"), Peers.NETTY, List.of("arena", "arrow"), Peers.NATIVE)
          .flatMap(List::stream)
          .toList();

  /** One measurement. */
  record Entry(String allocator, String workload) {}

  /** Measurements that each answer one question. */
  static final List<Entry> EXTRAS =
      List.of(
          new Entry("tlsf", "churn"),
          new Entry("tlsf-unsynchronised", "churn"),
          new Entry("freelist", "churn"),
          new Entry("netty-on-slab", "churn"),
          new Entry("arrow-on-slab", "churn"),
          new Entry("object-pool", "fixed-64"),
          new Entry("netty-on-slab", "histogram"),
          new Entry("arrow-on-slab", "histogram"),
          new Entry("slab", "churn-mixed"),
          new Entry("tlsf", "churn-mixed"),
          new Entry("slab", "churn-1m"),
          new Entry("glibc", "churn-1m"),
          new Entry("slab", "churn-10m"),
          new Entry("glibc", "churn-10m"));

  private Plan() {}

  /** Returns all measurements, with the rivals on a workload next to each other. */
  static List<Entry> entries() {
    Stream<Entry> grid =
        WORKLOADS.stream()
            .flatMap(
                workload -> ALLOCATORS.stream().map(allocator -> new Entry(allocator, workload)))
            .filter(
                entry ->
                    !(entry.allocator.equals("arena")
                        && Workloads.CROSS_THREAD.contains(entry.workload)));
    return List.copyOf(
        Multimaps.index(Stream.concat(grid, EXTRAS.stream()).iterator(), Entry::workload).values());
  }
}
