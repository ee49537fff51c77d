package dev.heapsmith.bench;

import com.google.common.collect.Multimaps;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.workloads.Workloads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The entry point. With no subcommand, it times our allocators beside their rivals. */
@Command(
    name = "bench",
    mixinStandardHelpOptions = true,
    description = "Time the heaps beside their peers.",
    subcommands = {
      MemoryBench.class,
      PausesBench.class,
      CacheBench.class,
      CacheCallsBench.class,
      FilesBench.class,
      LatencyBench.class,
      GarbageBench.class,
      CallsBench.class,
      EpochsBench.class,
      StartupBench.class,
      Soak.class
    })
public final class Bench implements Callable<Integer> {

  @CommandLine.Option(names = "--workload", split = ",", description = "Time only these.")
  List<String> workloads = new ArrayList<>();

  @CommandLine.Option(
      names = "--against",
      paramLabel = "RIVAL",
      description = "May be repeated. Options for its JVM may follow the name.")
  List<String> rivals = new ArrayList<>();

  @CommandLine.Option(
      names = "--subject",
      description = "What to time against them. May be repeated. The default is slab.")
  List<String> subjects = new ArrayList<>();

  @CommandLine.Option(names = "--quick", description = "Launch each JVM once.")
  boolean quick;

  @CommandLine.Option(
      names = "--launches",
      description = "How often to launch each JVM. The default is 3.")
  int launches = 3;

  @CommandLine.Option(
      names = "--histogram",
      paramLabel = "CSV",
      description = "Lines of size,frequency. Without it that workload is left out.")
  @Nullable Path histogram;

  @CommandLine.Option(
      names = "--mimalloc3",
      paramLabel = "FILE",
      description = "The library, if the loader cannot find it.",
      scope = CommandLine.ScopeType.INHERIT)
  @Nullable Path mimalloc3;

  @CommandLine.Option(names = "--chart", paramLabel = "SVG", description = "Also draw the ratios.")
  @Nullable Path chart;

  @CommandLine.Option(
      names = "--jvm",
      paramLabel = "OPTION",
      description = "An option for the timed JVMs, such as a profiler's.",
      scope = CommandLine.ScopeType.INHERIT)
  List<String> jvmOptions = new ArrayList<>();

  private Bench() {}

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Bench())
            .setExecutionExceptionHandler(
                (e, command, parsed) -> {
                  if (!(e instanceof IOException)) {
                    throw e;
                  }
                  System.err.println("heapsmith: " + e.getMessage());
                  return CommandLine.ExitCode.USAGE;
                })
            .execute(args));
  }

  Jvms jvms() {
    List<String> options = new ArrayList<>(jvmOptions);
    if (histogram != null) {
      System.setProperty(Workloads.HISTOGRAM, histogram.toAbsolutePath().toString());
      options.add("-D" + Workloads.HISTOGRAM + "=" + histogram.toAbsolutePath());
    }
    if (mimalloc3 != null) {
      System.setProperty(Peers.MIMALLOC3, mimalloc3.toAbsolutePath().toString());
      options.add("-D" + Peers.MIMALLOC3 + "=" + mimalloc3.toAbsolutePath());
    }
    return new Jvms(options);
  }

  @Override
  public Integer call() throws IOException {
    if (histogram != null ? !Files.isReadable(histogram) : workloads.contains("histogram")) {
      throw new IOException("the histogram workload needs --histogram and a file that can be read");
    }
    if (launches < 1) {
      throw new IOException("--launches must be 1 or more");
    }
    Jvms jvms = jvms();
    List<Question> questions = questions();
    Map<String, Series> series = new HashMap<>();
    for (Map.Entry<String, Collection<Question>> asked :
        Multimaps.index(questions, Question::workload).asMap().entrySet()) {
      System.err.println(asked.getKey());
      series.put(
          asked.getKey(),
          Series.play(
              jvms,
              asked.getKey(),
              asked.getValue().stream().flatMap(Question::peers).distinct().toList(),
              quick ? 1 : launches));
    }
    Answers answers = new Answers(questions, series);
    System.out.print(answers.text());
    if (chart != null) {
      Files.writeString(chart, SpeedChart.svg(answers));
    }
    return 0;
  }

  private List<Question> questions() throws IOException {
    List<String> ours = subjects.isEmpty() ? List.of("slab") : subjects;
    Stream<Question> all =
        rivals.isEmpty()
            ? Question.all().stream()
                .filter(
                    question ->
                        (workloads.isEmpty() || workloads.contains(question.workload()))
                            && (subjects.isEmpty() || subjects.contains(question.subject())))
            : ours.stream()
                .flatMap(
                    subject ->
                        Question.on(
                            subject,
                            rivals,
                            workloads.isEmpty() ? Question.SMALL_BLOCKS : workloads)
                            .stream());
    List<Question> questions =
        all.filter(question -> histogram != null || !question.workload().equals("histogram"))
            .toList();
    if (questions.isEmpty()) {
      throw new IOException(
          "name a rival with --against, or a workload of "
              + Question.all().stream().map(Question::workload).distinct().toList());
    }
    return questions;
  }
}
