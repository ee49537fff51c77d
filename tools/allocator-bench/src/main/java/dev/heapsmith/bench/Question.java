package dev.heapsmith.bench;

import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.workloads.Workloads;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * How fast one of ours is on a workload.
 *
 * @param rivals by name; each counts as the fastest of its variants
 */
record Question(String subject, String workload, List<String> rivals) {
  private static final Map<String, List<String>> VARIANTS =
      Map.of(
          "netty",
          List.of("netty-adaptive", "netty-pooled"),
          "ohc",
          List.of("ohc-murmur3", "ohc-crc32c"),
          "mimalloc",
          List.of("mimalloc2", "mimalloc3"),
          "mimalloc-critical",
          List.of("mimalloc2-critical", "mimalloc3-critical"));

  /** The workloads of the mean. */
  static final List<String> SMALL_BLOCKS =
      Stream.concat(Stream.of("churn", "fixed-64", "histogram"), Workloads.TRACES.stream())
          .toList();

  static final List<String> MAIN_RIVALS =
      List.of("netty", "glibc-critical", "mimalloc", "mimalloc-critical", "lwjgl");

  static List<String> variantsOf(String rival) {
    return VARIANTS.getOrDefault(rival, List.of(rival));
  }

  /** Returns those that the manual answers. */
  static List<Question> all() {
    List<String> critical = List.of("mimalloc-critical");
    return Stream.of(
            on("slab", MAIN_RIVALS, SMALL_BLOCKS),
            on(
                "slab",
                MAIN_RIVALS,
                List.of(
                    "two-threads",
                    "producer-consumer",
                    "larson",
                    "virtual",
                    "zeroed",
                    "realloc",
                    "large")),
            on("slab", List.of("yardstick"), SMALL_BLOCKS),
            on("slab", List.of("mimalloc-critical", "yardstick"), Workloads.HELD_OUT_TRACES),
            on("slab", critical, List.of("virtual-blocking", "large-caller")),
            on("slab-segment", List.of("mimalloc"), SMALL_BLOCKS),
            on("slab-mixed", critical, List.of("churn", "fixed-64")),
            // Beside slower rivals a round would outlast the purge delay, which mimalloc is spared.
            on("slab", critical, List.of("large-two-threads", "realloc-large", "churn-10m")),
            on("pool", critical, List.of("fixed-64", "fixed-64-two-threads")),
            on("object-pool", critical, List.of("fixed-64", "fixed-64-two-threads")),
            on(
                "tlsf",
                List.of("glibc-critical"),
                Stream.concat(Stream.of("churn"), Workloads.TRACES.stream()).toList()),
            on("debug", List.of("slab"), List.of("churn")),
            on("slab,profile=true", List.of("slab"), List.of("churn")),
            on("slab", List.of("raw"), List.of("chase", "chase-400m")),
            on(
                "slab",
                List.of("tlsf"),
                List.of("evicting", "evicting-200-idle", "crowd-120", "crowd-1200")),
            on("slab", List.of("arena"), List.of("arena", "arena-two-threads")),
            on("slab-buffers", List.of("direct-buffers"), List.of("churn")),
            on("netty-on-slab", List.of("netty-adaptive"), List.of("bytebuf")),
            on("handles", List.of("netty-adaptive"), List.of("churn", "fixed-64", "two-threads")),
            on("handles", List.of("slab"), List.of("reads")),
            on("handles-limited", List.of("netty-adaptive"), List.of("churn", "fixed-64")),
            on(
                "handles-in-file",
                List.of("handles-limited", "handles"),
                List.of("churn", "fixed-64")),
            on("cache-in-file", List.of("cache-on-slab"), List.of("cache-gets", "cache-full")),
            on("arrow-on-slab", List.of("arrow"), List.of("vectors")),
            on(
                "cache-on-slab",
                List.of("ohc", "ehcache", "caffeine"),
                List.of("cache-gets", "cache-gets-two-threads", "cache-get-all", "cache-full")))
        .flatMap(List::stream)
        .toList();
  }

  static List<Question> on(String subject, List<String> rivals, List<String> workloads) {
    return workloads.stream().map(workload -> new Question(subject, workload, rivals)).toList();
  }

  /** Returns the subject, and the variants of the rivals that can run here. */
  Stream<String> peers() {
    return Stream.concat(
        Stream.of(subject),
        rivals.stream().map(Question::variantsOf).flatMap(List::stream).filter(Peers::isPresent));
  }
}
