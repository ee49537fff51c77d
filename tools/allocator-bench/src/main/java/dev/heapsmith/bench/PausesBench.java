package dev.heapsmith.bench;

import dev.heapsmith.bench.pauses.Figure;
import dev.heapsmith.bench.pauses.Scenario;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(
    name = "pauses",
    mixinStandardHelpOptions = true,
    description = "Time single puts into full caches, and crowds of threads, each in a fresh JVM.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class PausesBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;

  @CommandLine.Option(
      names = "--scenario",
      split = ",",
      description =
          "Run only these: full-cache, many-putters, off-heap-cache, large-put, victims, new-threads.")
  List<String> groups = new ArrayList<>();

  @CommandLine.Option(
      names = "--heap",
      description = "As compare takes it. May be repeated. The default is slab and tlsf.")
  List<String> heaps = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    List<Figure> figures = List.of(Figure.values());
    List<List<String>> rows = new ArrayList<>();
    rows.add(Markdown.row("Pauses", figures.stream().map(figure -> figure.heading)));
    Jvms jvms = bench.jvms();
    for (Scenario scenario : scenarios()) {
      for (String heap : heaps.isEmpty() ? List.of("slab", "tlsf") : heaps) {
        backMemory();
        double[] values = jvms.numbersFrom(Scenario.class, heap, scenario.name());
        rows.add(
            Markdown.row(
                heap + ", " + scenario.group + ": " + scenario.detail,
                IntStream.range(0, figures.size())
                    .mapToObj(
                        i ->
                            i < values.length
                                ? Markdown.number(values[i], figures.get(i).decimals)
                                : "failed")));
      }
    }
    System.out.print(Markdown.table(rows));
    return 0;
  }

  /**
   * A hypervisor takes a guest's idle pages away, and giving one back takes it 50 times as long as
   * a page fault.
   */
  private static void backMemory() {
    try (Arena arena = Arena.ofConfined()) {
      arena.allocate(2L << 30).fill((byte) 1);
    }
  }

  private List<Scenario> scenarios() throws IOException {
    List<String> known =
        Arrays.stream(Scenario.values()).map(scenario -> scenario.group).distinct().toList();
    if (!known.containsAll(groups)) {
      throw new IOException("name a scenario of " + known);
    }
    return Arrays.stream(Scenario.values())
        .filter(scenario -> groups.isEmpty() || groups.contains(scenario.group))
        .toList();
  }
}
