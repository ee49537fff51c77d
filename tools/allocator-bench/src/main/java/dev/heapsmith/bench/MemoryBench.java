package dev.heapsmith.bench;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import dev.heapsmith.bench.patterns.MemoryPattern;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.workloads.Crowd;
import dev.heapsmith.bench.workloads.Workloads;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.Text;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import dev.heapsmith.core.source.Tables;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(
    name = "memory",
    mixinStandardHelpOptions = true,
    description = "Measure utilisation, resident memory, the fill test and footprints.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class MemoryBench implements Callable<Integer> {
  @CommandLine.ParentCommand Bench bench;
  private static final String TIGHT = ",large-blocks=direct,purge-delay=0s,chunk-size=";
  private static final long FILL_BYTES = 128L << 20;
  private static final int FILL_SEEDS = 20;
  private static final double MIB = 1 << 20;

  private static final List<String> ALLOCATORS =
      List.of(
          "slab",
          "tlsf",
          "glibc",
          "jemalloc",
          "mimalloc2",
          "mimalloc3",
          "netty-adaptive",
          "netty-pooled");

  @CommandLine.Option(
      names = "--pattern",
      split = ",",
      description = "Run only these, and no other table: ${COMPLETION-CANDIDATES}.")
  List<MemoryPattern> patterns = new ArrayList<>();

  @CommandLine.Option(
      names = "--allocator",
      description = "Run only the patterns, on this peer or heap. May be repeated.")
  List<String> chosenAllocators = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    Jvms jvms = bench.jvms();
    if (patterns.isEmpty() && chosenAllocators.isEmpty()) {
      measureTracesAndFootprints();
      System.out.println();
    }
    System.out.print(
        PatternTable.of(
            jvms, patterns.isEmpty() ? List.of(MemoryPattern.values()) : patterns, allocators()));
    return 0;
  }

  private List<String> allocators() {
    return (chosenAllocators.isEmpty() ? ALLOCATORS : chosenAllocators)
        .stream().map(Question::variantsOf).flatMap(List::stream).filter(Peers::isPresent).toList();
  }

  private void measureTracesAndFootprints() throws IOException {
    List<Trace> traces =
        Workloads.MEMORY_TRACES.stream()
            .map(name -> TraceReader.read(Workloads.traceFile(name)))
            .toList();
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                Markdown.row(
                    "Utilisation, %",
                    Stream.concat(Workloads.MEMORY_TRACES.stream(), Stream.of("mean")))));
    for (String spec :
        List.of("slab", "tlsf", "freelist", "freelist,fit=best", "tlsf" + TIGHT + "64k")) {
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
    System.out.println(residence(traces));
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
            "Four million live blocks of 24 bytes in a pool: %.2f bytes each, with the tables and the Java heap",
            poolFootprint()));
    measureCrowd();
    compareArrow();
  }

  private String residence(List<Trace> traces) throws IOException {
    List<String> loads =
        Stream.concat(Workloads.MEMORY_TRACES.stream(), Stream.of(Residence.BURST)).toList();
    List<List<String>> rows =
        new ArrayList<>(
            List.of(
                Markdown.row("Resident MiB", loads.stream()),
                Markdown.row(
                    "live",
                    Stream.concat(
                        traces.stream()
                            .map(
                                trace ->
                                    Markdown.mebibytes((double) trace.summary().peakLiveBytes())),
                        Stream.of("0.0")))));
    Jvms jvms = bench.jvms();
    for (String peer : allocators()) {
      List<String> row = new ArrayList<>(List.of(peer));
      for (String load : loads) {
        row.add(
            Markdown.mebibytes(
                jvms.numbersFrom(Residence.class, peer + Residence.JVM_OPTIONS, load)[0]));
      }
      rows.add(row);
    }
    return Markdown.table(rows);
  }

  private static void measureCrowd() {
    long[] javaBytes = new long[2];
    try (Heap unused = new Contestant("tlsf").open();
        Heap heap = new Contestant("slab").open()) {
      // The threads' own objects are in both figures.
      Crowd.gather(unused, 500, () -> javaBytes[0] = javaHeapBytes());
      Crowd.gather(heap, 500, () -> javaBytes[1] = javaHeapBytes());
      System.out.println(
          Text.format(
              "500 threads that hold %.1f MiB of small blocks reserve %.1f MiB, and take %.1f MiB of Java heap",
              heap.stats().usedBytes() / MIB,
              heap.stats().reservedBytes() / MIB,
              (javaBytes[1] - javaBytes[0]) / MIB));
    }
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
      return (double)
              (javaHeapBytes()
                  - before
                  + heap.stats().reservedBytes()
                  + tableBytes(heap.stats().reservedBytes()))
          / blocks;
    }
  }

  // Too little to be seen beside a JVM's own resident memory: a mark for each 16 bytes, and the
  // cells.
  private static long tableBytes(long reserved) {
    return reserved / 16 + (reserved >> Tables.CELL_SHIFT) * 2 * Long.BYTES;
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
