package dev.heapsmith.bench;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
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
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "garbage", description = "Measure the garbage of an operation, with JMH.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class GarbageBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;

  @CommandLine.Option(names = "--workload", split = ",")
  List<String> workloads = List.of("churn", "sqlite", "producer-consumer", "chase");

  @CommandLine.Option(names = "--subject")
  String subject = "slab";

  @Override
  public Integer call() throws RunnerException {
    List<List<String>> rows =
        new ArrayList<>(List.of(List.of(subject, "bytes of garbage per operation")));
    for (String workload : workloads) {
      rows.add(List.of(workload, Markdown.number(measure(workload), 2)));
    }
    System.out.print(Markdown.table(rows));
    return 0;
  }

  private double measure(String workload) throws RunnerException {
    List<String> jvm = new ArrayList<>(Jvms.OPTIONS);
    jvm.addAll(
        List.of(
            "--enable-native-access=ALL-UNNAMED",
            "-Djmh.executor=CUSTOM",
            "-Djmh.executor.class=" + AllocatorBenchmark.NettyThreads.class.getName()));
    jvm.addAll(bench.jvms().extraOptions());
    RunResult result =
        new Runner(
                new OptionsBuilder()
                    .include(AllocatorBenchmark.class.getName())
                    .param("allocator", subject)
                    .param("workload", workload)
                    .mode(Mode.AverageTime)
                    .timeUnit(TimeUnit.NANOSECONDS)
                    .forks(1)
                    .jvmArgsAppend(jvm.toArray(String[]::new))
                    .warmupIterations(3)
                    .warmupTime(TimeValue.milliseconds(400))
                    .measurementIterations(3)
                    .measurementTime(TimeValue.milliseconds(300))
                    .addProfiler(GCProfiler.class)
                    .shouldFailOnError(true)
                    .verbosity(VerboseMode.SILENT)
                    .build())
            .runSingle();
    Result<?> operation = requireNonNull(result.getSecondaryResults().get("operations"));
    Result<?> garbage = requireNonNull(result.getSecondaryResults().get("gc.alloc.rate.norm"));
    return garbage.getScore() * operation.getScore() / result.getPrimaryResult().getScore();
  }
}
