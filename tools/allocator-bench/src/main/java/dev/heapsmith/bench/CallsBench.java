package dev.heapsmith.bench;

import dev.heapsmith.Heap;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;

@Command(
    name = "calls",
    description = "Time the calls on a whole heap, on a tiny one and on one of 8 GiB.")
final class CallsBench implements Runnable {
  private static final int MANY = 2_000_000;
  private static final List<String> CALLS =
      List.of("stats", "walk", "verify", "reconfigure", "relocate", "trim", "close");

  @Override
  public void run() {
    List<List<String>> rows =
        new ArrayList<>(List.of(Markdown.row("Microseconds", CALLS.stream())));
    for (String type : List.of("slab", "tlsf", "freelist")) {
      measure(type, MANY / 20); // Warms the code up.
      rows.add(Markdown.row(type + ", 50 blocks", measure(type, 100)));
      rows.add(Markdown.row(type + ", a million blocks in 8 GiB", measure(type, MANY)));
    }
    System.out.print(Markdown.table(rows));
  }

  /** Every other block is freed, so that there are as many holes as blocks. */
  private static Stream<String> measure(String type, int count) {
    Heap heap = new Contestant(type + ",purge-delay=never").open();
    long[] blocks = new SplittableRandom(1).longs(count, 16, 8500).map(heap::malloc).toArray();
    IntStream.range(0, count / 2).forEach(i -> heap.free(blocks[2 * i]));
    return Stream.<Runnable>of(
        heap::stats,
        () -> heap.walk((address, size, used) -> {}),
        heap::verify,
        () -> heap.reconfigure(config -> config.maxSize(1L << 40)),
        () -> heap.relocate(blocks[1]),
        heap::trim,
        heap::close)
        .map(
            call -> {
              long start = System.nanoTime();
              call.run();
              return Text.format("%,d", (System.nanoTime() - start) / 1000);
            })
        .toList()
        .stream();
  }
}
