package dev.heapsmith.bench;

import dev.heapsmith.Heap;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import picocli.CommandLine.Command;

@Command(
    name = "latency",
    description = "Time single calls of tlsf and best fit as the free blocks multiply.")
final class LatencyBench implements Runnable {
  private static final int CALLS = 2_000_000;

  @Override
  public void run() {
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                List.of("ns per call, clock included", "free blocks", "median", "p99", "p99.9")));
    for (String spec : List.of("tlsf", "freelist,fit=best")) {
      measure(spec, 1000); // Warms the code up.
      IntStream.of(10_000, 100_000, 1_000_000).forEach(holes -> rows.add(measure(spec, holes)));
    }
    System.out.print(Markdown.table(rows));
  }

  private static List<String> measure(String spec, int holes) {
    RandomGenerator random = new SplittableRandom(1);
    try (Heap heap = new Contestant(spec + ",thread-safe=false").open()) {
      long[] blocks = random.longs(2L * holes, 16, 1025).map(heap::malloc).sorted().toArray();
      IntStream.range(0, holes).forEach(i -> heap.free(blocks[2 * i]));
      long[] slots = random.longs(256, 16, 1025).map(heap::malloc).toArray();
      long[] nanos = new long[CALLS];
      for (int call = 0; call < CALLS; call += 2) {
        int slot = random.nextInt(slots.length);
        long size = random.nextLong(16, 1025);
        long start = System.nanoTime();
        heap.free(slots[slot]);
        long freed = System.nanoTime();
        slots[slot] = heap.malloc(size);
        nanos[call + 1] = System.nanoTime() - freed;
        nanos[call] = freed - start;
      }
      Arrays.sort(nanos);
      return Markdown.row(
          spec,
          LongStream.of(
                  heap.stats().freeBlocks(),
                  nanos[CALLS / 2],
                  nanos[CALLS / 100 * 99],
                  nanos[CALLS / 1000 * 999])
              .mapToObj(value -> Text.format("%,d", value)));
    }
  }
}
