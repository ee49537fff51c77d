package dev.heapsmith.bench.pauses;

import dev.heapsmith.bench.workloads.Together;
import java.time.Duration;
import java.util.Collection;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import java.util.random.RandomGenerator;

/** How long the puts of some threads took, together. */
record Timings(
    long puts,
    long elapsedNanos,
    long p999Nanos,
    long worstNanos,
    long worstProcessorNanos,
    long processorNanos) {
  /** No put starts later than this after the first, so that slow code ends soon too. */
  private static final Duration LONGEST = Duration.ofSeconds(3);

  /** Lets new threads put, until each has made its puts or the time is up. */
  static Timings measure(
      int threads, long putsEach, ToIntFunction<RandomGenerator> sizes, IntConsumer put) {
    Stopwatch.load();
    Queue<Stopwatch> watches = new ConcurrentLinkedQueue<>();
    AtomicLong firstStart = new AtomicLong(Long.MAX_VALUE);
    Together.run(
        threads,
        seed -> {
          RandomGenerator random = new SplittableRandom(seed);
          Stopwatch watch = new Stopwatch();
          long deadline =
              firstStart.accumulateAndGet(watch.startedAt, Math::min) + LONGEST.toNanos();
          for (long i = 0; i < putsEach && watch.endedAt < deadline; i++) {
            int size = sizes.applyAsInt(random);
            watch.time(() -> put.accept(size));
          }
          watch.read();
          watches.add(watch);
        });
    Histogram calls = new Histogram();
    watches.forEach(watch -> calls.addAll(watch.calls));
    long worst = max(watches, watch -> watch.worstNanos);
    return new Timings(
        calls.count(),
        max(watches, watch -> watch.endedAt) - firstStart.get(),
        Math.min(worst, calls.quantile(0.999)),
        worst,
        max(watches, watch -> watch.worstProcessorNanos),
        watches.stream().mapToLong(Stopwatch::processorNanos).sum());
  }

  private static long max(Collection<Stopwatch> watches, ToLongFunction<Stopwatch> figure) {
    return watches.stream().mapToLong(figure).max().orElseThrow();
  }
}
