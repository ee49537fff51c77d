package dev.heapsmith.bench;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import dev.heapsmith.bench.workloads.Workloads;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import picocli.CommandLine.Command;

@Command(name = "memory", description = "Measure utilisation, the fill test and footprints.")
final class MemoryBench implements Runnable {
  private static final String TIGHT = ",large-blocks=direct,purge-delay=0s,chunk-size=";
  private static final long FILL_BYTES = 128L << 20;
  private static final int FILL_SEEDS = 20;

  @Override
  public void run() {
    List<Trace> traces =
        Workloads.TRACES.stream().map(name -> TraceReader.read(Workloads.traceFile(name))).toList();
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                Markdown.row(
                    "Utilisation, %",
                    Stream.concat(Workloads.TRACES.stream(), Stream.of("mean")))));
    for (String spec :
        List.of(
            "tlsf" + TIGHT + "64k",
            "freelist,fit=best" + TIGHT + "64k",
            "freelist" + TIGHT + "64k",
            "slab" + TIGHT + "256k",
            "slab")) {
      double[] scores =
          traces.stream()
              .mapToDouble(
                  trace ->
                      100.0
                          * trace.summary().peakLiveBytes()
                          / new Contestant(spec).footprint(trace).peakReservedBytes())
              .toArray();
      rows.add(
          Markdown.row(
              spec.replace(TIGHT, ", chunks of "),
              DoubleStream.concat(Arrays.stream(scores), Arrays.stream(scores).average().stream())
                  .mapToObj(score -> Markdown.number(score, 1))));
    }
    System.out.println(Markdown.table(rows));
    System.out.println(
        Markdown.table(
            Stream.concat(
                    Stream.of(List.of("Fill to the first failure", "%")),
                    Stream.of(
                            "tlsf",
                            "freelist,fit=best",
                            "freelist,fit=best,split=bottom-up",
                            "slab")
                        .map(
                            spec ->
                                List.of(
                                    spec,
                                    Markdown.number(
                                        100
                                            * IntStream.range(0, FILL_SEEDS)
                                                .mapToDouble(seed -> fill(spec, seed))
                                                .average()
                                                .orElseThrow(),
                                        1))))
                .toList()));
    System.out.println(
        Text.format(
            "Four million live blocks of 24 bytes in a pool: %.2f bytes each, Java heap included",
            poolFootprint()));
    compareArrow();
  }

  /** The fill test of talc's benchmarks: returns live bytes over heap size at the first failure. */
  private static double fill(String spec, long seed) {
    RandomGenerator random = new SplittableRandom(seed);
    List<long[]> blocks = new ArrayList<>();
    try (Heap heap =
        new Contestant(spec + ",max-size=" + FILL_BYTES + ",chunk-size=" + FILL_BYTES).open()) {
      while (true) {
        int choice = random.nextInt(10);
        if (choice < 5 || blocks.isEmpty()) {
          long size = random.nextLong(4, random.nextLong(16, 10_001) + 1);
          long alignment = 8L << (Long.numberOfTrailingZeros(random.nextLong()) / 2);
          blocks.add(new long[] {heap.malloc(size, alignment), size});
        } else if (choice == 5) {
          Collections.swap(blocks, random.nextInt(blocks.size()), blocks.size() - 1);
          heap.free(blocks.removeLast()[0]);
        } else {
          long[] block = blocks.get(random.nextInt(blocks.size()));
          long size = random.nextLong(1, 100_001);
          block[0] = heap.realloc(block[0], size);
          block[1] = size;
        }
      }
    } catch (HeapExhaustedException full) {
      return (double) blocks.stream().mapToLong(block -> block[1]).sum() / FILL_BYTES;
    }
  }

  private static double poolFootprint() {
    int blocks = 4_000_000;
    long before = javaHeapBytes();
    try (Heap heap = new Contestant("pool,block-size=24").open()) {
      IntStream.range(0, blocks).forEach(i -> heap.malloc(24));
      return (double) (javaHeapBytes() - before + heap.stats().reservedBytes()) / blocks;
    }
  }

  private static void compareArrow() {
    long[] sizes =
        new SplittableRandom(1)
            .doubles(2000)
            .mapToLong(x -> (long) (1024 * Math.pow(1024, x)))
            .toArray();
    try (Heap heap = Heaps.open("arrow");
        BufferAllocator ours = HeapAllocationManagerFactory.rootAllocator(heap);
        BufferAllocator standard = new RootAllocator()) {
      List<ArrowBuf> buffers =
          Stream.of(ours, standard)
              .flatMap(allocator -> Arrays.stream(sizes).mapToObj(allocator::buffer))
              .toList();
      double asked = (double) Arrays.stream(sizes).sum();
      System.out.println(
          Text.format(
              "Arrow buffers of 1 KiB to 1 MiB, bytes per byte asked for: %.2f reserved on slab, %.2f handed out by default",
              (double) heap.stats().reservedBytes() / asked,
              (double) standard.getAllocatedMemory() / asked));
      buffers.forEach(ArrowBuf::close);
    }
  }

  private static long javaHeapBytes() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
