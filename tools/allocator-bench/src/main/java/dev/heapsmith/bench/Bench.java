package dev.heapsmith.bench;

import com.google.common.base.Throwables;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.workloads.Workloads;
import dev.heapsmith.cli.report.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.runner.RunnerException;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The entry point. With no subcommand, it times every allocator on every workload. */
@Command(
    name = "bench",
    mixinStandardHelpOptions = true,
    scope = CommandLine.ScopeType.INHERIT,
    description = "Time the heaps beside their peers.",
    subcommands = {MemoryBench.class, LatencyBench.class, Soak.class})
public final class Bench implements Callable<Integer> {
  @CommandLine.Option(names = "--quick", description = "One short round: about five minutes.")
  boolean quick;

  @CommandLine.Option(
      names = "--rounds",
      description = "How often to take all the rivals in turn. The default is 3.")
  @Nullable Integer rounds;

  @CommandLine.Option(
      names = "--allocators",
      paramLabel = "REGEX",
      description = "Time only these.")
  Pattern allocators = Pattern.compile(".*");

  @CommandLine.Option(names = "--workloads", paramLabel = "REGEX", description = "Time only these.")
  Pattern workloads = Pattern.compile(".*");

  @CommandLine.Option(
      names = "--histogram",
      paramLabel = "CSV",
      description = "Lines of size,frequency. Without it that workload is left out.")
  @Nullable Path histogram;

  @CommandLine.Option(
      names = "--mimalloc3",
      paramLabel = "FILE",
      description = "The library, if the loader cannot find it.")
  @Nullable Path mimalloc3;

  @CommandLine.Option(names = "--chart", paramLabel = "SVG", description = "Also draw the ratios.")
  @Nullable Path chart;

  @CommandLine.Option(
      names = "--jvm",
      paramLabel = "OPTION",
      description = "An option for the timed JVMs, such as a profiler's.")
  List<String> jvmOptions = new ArrayList<>();

  private Bench() {}

  public static void main(String[] args) {
    System.exit(new CommandLine(new Bench()).execute(args));
  }

  @Override
  public Integer call() throws IOException {
    if (histogram != null && !Files.isReadable(histogram)) {
      System.err.println("heapsmith: cannot read " + histogram);
      return CommandLine.ExitCode.USAGE;
    }
    pass(Workloads.HISTOGRAM, histogram);
    pass(Peers.MIMALLOC3, mimalloc3);
    List<Plan.Entry> entries = Plan.entries().stream().filter(this::isWanted).toList();
    Forks forks = new Forks(quick, jvmOptions);
    Scores scores = new Scores();
    int failures = 0;
    for (int round = 1; round <= Objects.requireNonNullElse(rounds, quick ? 1 : 3); round++) {
      for (Plan.Entry entry : entries) {
        failures += measure(forks, entry, scores) ? 0 : 1;
      }
    }
    System.out.print(new SpeedReport(scores).text());
    if (histogram == null) {
      System.out.println("\nThe histogram workload needs --histogram CSV.");
    }
    if (chart != null) {
      Files.writeString(chart, SpeedChart.svg(scores));
    }
    return failures == 0 ? 0 : CommandLine.ExitCode.SOFTWARE;
  }

  private static boolean measure(Forks forks, Plan.Entry entry, Scores scores) {
    System.err.printf("%-18s %-20s", entry.workload(), entry.allocator());
    try {
      Forks.Cost cost = forks.measure(entry.allocator(), entry.workload());
      scores.add(entry.allocator(), entry.workload(), cost);
      System.err.println(Text.format("%8.1f ns %8.2f B", cost.nanos(), cost.garbageBytes()));
      return true;
    } catch (RunnerException e) {
      System.err.println("failed: " + Arrays.toString(Throwables.getRootCause(e).getSuppressed()));
      return false;
    }
  }

  private void pass(String property, @Nullable Path file) {
    if (file != null) {
      System.setProperty(property, file.toAbsolutePath().toString());
      jvmOptions.add("-D" + property + "=" + file.toAbsolutePath());
    }
  }

  private boolean isWanted(Plan.Entry entry) {
    return allocators.matcher(entry.allocator()).matches()
        && workloads.matcher(entry.workload()).matches()
        && Peers.obstacle(entry.allocator()).isEmpty()
        && (histogram != null || !entry.workload().equals("histogram"));
  }
}
