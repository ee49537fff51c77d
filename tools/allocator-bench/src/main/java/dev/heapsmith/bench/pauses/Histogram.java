package dev.heapsmith.bench.pauses;

import java.util.Arrays;

/** Counts durations in fixed memory, each to within a sixteenth. */
final class Histogram {
  private static final int PRECISION_BITS = 4;

  private final int[] counts = new int[Long.SIZE << PRECISION_BITS];

  void add(long nanos) {
    int shift = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(nanos) - PRECISION_BITS);
    counts[(shift << PRECISION_BITS) + (int) (nanos >> shift)]++;
  }

  void addAll(Histogram other) {
    Arrays.setAll(counts, bucket -> counts[bucket] + other.counts[bucket]);
  }

  long count() {
    return Arrays.stream(counts).asLongStream().sum();
  }

  /** Returns a duration that this share of the durations does not exceed. */
  long quantile(double share) {
    long remaining = (long) Math.ceil(share * count());
    int bucket = 0;
    while (remaining > counts[bucket]) {
      remaining -= counts[bucket++];
    }
    int shift = Math.max(0, (bucket >> PRECISION_BITS) - 1);
    return ((bucket - ((long) shift << PRECISION_BITS) + 1) << shift) - 1;
  }
}
