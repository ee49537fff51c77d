package dev.heapsmith.bench;

import com.google.common.collect.ImmutableMap;
import dev.heapsmith.bench.peers.Peers;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The tables of a run, and its chart. */
final class SpeedReport {
  private static final List<String> GLIBC = List.of("glibc", "glibc-critical");
  private static final List<String> MIMALLOC = List.of("mimalloc2", "mimalloc3");
  private static final List<String> MIMALLOC_CRITICAL =
      List.of("mimalloc2-critical", "mimalloc3-critical");

  /** Each rival is the faster of its variants, workload by workload. */
  static final ImmutableMap<String, List<String>> RIVALS =
      ImmutableMap.of(
          "Netty",
          Peers.NETTY,
          "glibc",
          GLIBC,
          "mimalloc",
          MIMALLOC,
          "mimalloc critical",
          MIMALLOC_CRITICAL);

  private final Scores scores;

  SpeedReport(Scores scores) {
    this.scores = scores;
  }

  String text() {
    return "Nanoseconds per operation\n\n"
        + times()
        + "\nHow many times as fast slab is\n\n"
        + ratios()
        + "\n"
        + extras()
        + "\n"
        + derived();
  }

  private String times() {
    List<List<String>> rows = new ArrayList<>(List.of(Markdown.row("", Plan.WORKLOADS.stream())));
    StringBuilder missing = new StringBuilder();
    for (String allocator : Plan.ALLOCATORS) {
      Optional<String> obstacle = Peers.obstacle(allocator);
      rows.add(
          Markdown.row(
              allocator,
              Plan.WORKLOADS.stream()
                  .map(
                      workload ->
                          obstacle.isPresent()
                              ? "missing"
                              : Markdown.number(scores.nanos(allocator, workload), 1))));
      obstacle.ifPresent(why -> missing.append('\n').append(allocator).append(" is ").append(why));
    }
    rows.add(
        Markdown.row(
            "slab's garbage, bytes",
            Plan.WORKLOADS.stream()
                .map(workload -> Markdown.number(scores.garbage("slab", workload), 2))));
    return Markdown.table(rows) + (missing.isEmpty() ? "" : missing + "\n");
  }

  private String ratios() {
    List<List<String>> rows = new ArrayList<>(List.of(Markdown.row("", RIVALS.keySet().stream())));
    Plan.WORKLOADS.forEach(workload -> rows.add(ratioRow(workload, List.of(workload))));
    rows.add(ratioRow("geometric mean", Plan.WORKLOADS));
    rows.add(ratioRow("... of churn, histogram and traces", Plan.SINGLE_THREADED));
    return Markdown.table(rows);
  }

  private List<String> ratioRow(String label, List<String> workloads) {
    return Markdown.row(
        label,
        RIVALS.values().stream()
            .map(rivals -> Markdown.number(scores.meanSpeedup(rivals, workloads), 2)));
  }

  private String extras() {
    List<List<String>> rows = new ArrayList<>(List.of(List.of("", "ns", "garbage, bytes")));
    for (Plan.Entry entry : Plan.EXTRAS) {
      rows.add(
          List.of(
              entry.allocator() + ", " + entry.workload(),
              Markdown.number(scores.nanos(entry.allocator(), entry.workload()), 1),
              Markdown.number(scores.garbage(entry.allocator(), entry.workload()), 2)));
    }
    return Markdown.table(rows);
  }

  private String derived() {
    return Markdown.table(
        List.of(
            List.of("", "ratio"),
            ratio(
                "slab's throughput, two threads over one", "slab", "churn", "slab", "two-threads"),
            ratio(
                "glibc's throughput, two threads over one",
                "glibc",
                "churn",
                "glibc",
                "two-threads"),
            ratio(
                "unsynchronised tlsf's speed over Netty pooled's",
                "netty-pooled",
                "churn",
                "tlsf-unsynchronised",
                "churn"),
            ratio(
                "ObjectPool's speed over glibc's", "glibc", "fixed-64", "object-pool", "fixed-64"),
            ratio("... by critical call", "glibc-critical", "fixed-64", "object-pool", "fixed-64"),
            ratio(
                "slab's time, ten million blocks over one",
                "slab",
                "churn-10m",
                "slab",
                "churn-1m"),
            ratio(
                "glibc's time, ten million blocks over one",
                "glibc",
                "churn-10m",
                "glibc",
                "churn-1m")));
  }

  private List<String> ratio(
      String label, String allocator, String workload, String overAllocator, String overWorkload) {
    return List.of(
        label,
        Markdown.number(
            scores.nanos(allocator, workload) / scores.nanos(overAllocator, overWorkload), 2));
  }
}
