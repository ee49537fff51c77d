package dev.heapsmith.bench.pauses;

/** The columns of the table of pauses. */
public enum Figure {
  PUTS("puts", 0),
  RATE("puts a second", 0),
  P999("p99.9, us", 1),
  WORST("worst, ms", 1),
  WORST_PROCESSOR("worst, processor ms", 1),
  DATA("data, % of limit", 1),
  EVICTED("evicted, MiB", 1),
  PROCESSOR("processor s, all threads", 2);

  public final String heading;
  public final int decimals;

  Figure(String heading, int decimals) {
    this.heading = heading;
    this.decimals = decimals;
  }

  double of(Outcome outcome) {
    Timings timings = outcome.timings();
    return switch (this) {
      case PUTS -> (double) timings.puts();
      case RATE -> 1e9 * (double) timings.puts() / (double) timings.elapsedNanos();
      case P999 -> (double) timings.p999Nanos() / 1e3;
      case WORST -> (double) timings.worstNanos() / 1e6;
      case WORST_PROCESSOR -> (double) timings.worstProcessorNanos() / 1e6;
      case DATA -> 100 * outcome.dataShare();
      case EVICTED -> outcome.evictedBytes() / (1 << 20);
      case PROCESSOR -> (double) timings.processorNanos() / 1e9;
    };
  }
}
