package dev.heapsmith.bench;

import dev.heapsmith.bench.caches.Footprint;
import dev.heapsmith.bench.caches.HitRates;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "cache", description = "Measure the cache's bytes for each entry, and its hits.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class CacheBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;

  @CommandLine.Parameters(
      paramLabel = "TRACE",
      description = "Count only the hits on these: a key's number on each line, gzipped or not.")
  List<Path> traces = new ArrayList<>();

  @CommandLine.Option(
      names = "--entries",
      split = ",",
      description = "The sizes of cache for traces. The default is 2%% and 20%% of a trace's keys.")
  List<Integer> entries = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("Hits, %", "entries", "ours", "LRU", "Caffeine"));
    if (traces.isEmpty()) {
      printFootprints();
      for (double exponent : new double[] {0.8, 0.99}) {
        addRows(rows, "Zipf " + exponent, HitRates.zipf(exponent), List.of(14_000, 112_000));
      }
    }
    for (Path trace : traces) {
      long[] requests = HitRates.read(trace);
      if (requests.length == 0) {
        throw new IOException(trace + " holds no key");
      }
      int keys = (int) Arrays.stream(requests).distinct().count();
      addRows(
          rows,
          String.valueOf(trace.getFileName()),
          requests,
          entries.isEmpty() ? List.of(keys / 50, keys / 5) : entries);
    }
    System.out.print(Markdown.table(rows));
    return 0;
  }

  private static void addRows(
      List<List<String>> rows, String label, long[] requests, List<Integer> sizes) {
    sizes.forEach(size -> rows.add(row(label, HitRates.measure(requests, size))));
  }

  private void printFootprints() throws IOException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of(
            "Full, of 16 and about 100 bytes", "entries", "bytes more for each", "Java heap, MiB"));
    for (String peer : List.of("cache-on-slab", "cache-on-tlsf", "ohc-crc32c", "ehcache")) {
      for (String limit : List.of("20", "160", "1000")) {
        rows.add(
            row(
                peer + ", " + limit + " MiB",
                bench.jvms().numbersFrom(Footprint.class, peer, limit)));
      }
    }
    System.out.println(Markdown.table(rows));
  }

  /** The first figure is a count. */
  private static List<String> row(String label, double[] figures) {
    return Markdown.row(
        label,
        IntStream.range(0, figures.length)
            .mapToObj(i -> Markdown.number(figures[i], i == 0 ? 0 : 1)));
  }
}
