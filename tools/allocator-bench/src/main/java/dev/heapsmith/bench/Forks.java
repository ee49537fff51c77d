package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Measures one allocator on one workload, in a new JVM. */
record Forks(boolean quick, List<String> extraJvmOptions) {
  /** The cost of one operation. */
  record Cost(double nanos, double garbageBytes) {}

  private static final List<String> JVM_OPTIONS =
      List.of(
          "-Xms1g",
          "-Xmx4g",
          // Small enough to be resident after the warm-up, or garbage would be charged page faults.
          "-Xmn96m",
          "-XX:+UseG1GC",
          "--enable-native-access=ALL-UNNAMED",
          "-Djmh.executor=CUSTOM",
          "-Djmh.executor.class=" + AllocatorBenchmark.NettyThreads.class.getName(),
          "-Dio.netty.leakDetection.level=disabled",
          "-Dio.netty.noUnsafe=false",
          "-Dio.netty.tryReflectionSetAccessible=true",
          "-Dio.netty.allocator.useCacheForAllThreads=true",
          "-Darrow.allocation.manager.type=Netty");

  Cost measure(String allocator, String workload) throws RunnerException {
    List<String> jvm = new ArrayList<>(JVM_OPTIONS);
    jvm.addAll(extraJvmOptions);
    RunResult result =
        new Runner(
                new OptionsBuilder()
                    .include(AllocatorBenchmark.class.getName())
                    .param("allocator", allocator)
                    .param("workload", workload)
                    .mode(Mode.AverageTime)
                    .timeUnit(TimeUnit.NANOSECONDS)
                    .forks(1)
                    .jvmArgsAppend(jvm.toArray(String[]::new))
                    .warmupIterations(quick ? 2 : 3)
                    .warmupTime(TimeValue.milliseconds(quick ? 300 : 400))
                    .measurementIterations(quick ? 2 : 3)
                    .measurementTime(TimeValue.milliseconds(quick ? 100 : 150))
                    .addProfiler(GCProfiler.class)
                    .shouldFailOnError(true)
                    .verbosity(VerboseMode.SILENT)
                    .build())
            .runSingle();
    Result<?> operation = requireNonNull(result.getSecondaryResults().get("operations"));
    Result<?> garbage = requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"));
    double operationsPerBatch = result.getPrimaryResult().getScore() / operation.getScore();
    return new Cost(operation.getStatistics().getMin(), garbage.getScore() / operationsPerBatch);
  }
}
