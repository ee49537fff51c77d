package dev.heapsmith.bench;

import dev.heapsmith.bench.caches.Footprint;
import dev.heapsmith.bench.caches.HitRates;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(name = "cache", description = "Measure the cache's bytes for each entry, and its hits.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class CacheBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;

  @Override
  public Integer call() throws IOException {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of(
            "Full, of 16 and about 100 bytes", "entries", "bytes more for each", "Java heap, MiB"));
    for (String peer : List.of("cache-on-slab", "cache-on-tlsf", "ohc-crc32c")) {
      for (String limit : List.of("20", "160", "1000")) {
        rows.add(
            row(
                peer + ", " + limit + " MiB",
                bench.jvms().numbersFrom(Footprint.class, peer, limit)));
      }
    }
    System.out.println(Markdown.table(rows));
    rows = new ArrayList<>();
    rows.add(List.of("Hits, %", "entries", "ours", "LRU", "Caffeine"));
    for (double exponent : new double[] {0.8, 0.99}) {
      for (long mebibytes : new long[] {2, 16}) {
        rows.add(
            row(
                "Zipf " + exponent + ", " + mebibytes + " MiB",
                HitRates.measure(exponent, mebibytes << 20)));
      }
    }
    System.out.print(Markdown.table(rows));
    return 0;
  }

  /** The first figure is a count. */
  private static List<String> row(String label, double[] figures) {
    return Markdown.row(
        label,
        IntStream.range(0, figures.length)
            .mapToObj(i -> Markdown.number(figures[i], i == 0 ? 0 : 1)));
  }
}
