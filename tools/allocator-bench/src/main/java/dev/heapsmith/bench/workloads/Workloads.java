package dev.heapsmith.bench.workloads;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.bench.peers.Slots;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The workloads, by name. */
public final class Workloads {
  /** The system property that holds the path of the size histogram. */
  public static final String HISTOGRAM = "bench.histogram";

  public static final List<String> TRACES = List.of("sqlite", "jq", "cc1");

  /** Those in which a block is freed by another thread than made it. */
  public static final List<String> CROSS_THREAD = List.of("producer-consumer", "larson");

  private static final int SLOTS = 4096;

  private Workloads() {}

  public static Workload create(String name, Slots.Factory allocator) {
    return switch (name) {
      case "churn" -> Churn.standard(allocator, SLOTS, 1);
      case "churn-1m" -> Churn.standard(allocator, 1_000_000, 1);
      case "churn-10m" -> Churn.standard(allocator, 10_000_000, 1);
      case "churn-mixed" -> afterOtherStrategies(allocator);
      case "fixed-64" -> new Churn(allocator, SLOTS, random -> 64, false, 1);
      case "zeroed" -> new Churn(allocator, SLOTS, Script::logUniform, true, 1);
      case "histogram" ->
          new Churn(
              allocator,
              2 * SLOTS,
              Script.histogram(Path.of(System.getProperty(HISTOGRAM))),
              false,
              1);
      case "two-threads" ->
          new TwoThreads(() -> longChurn(allocator, 1), () -> longChurn(allocator, 2));
      case "producer-consumer" -> producerAndConsumer(new HandOver(allocator));
      case "larson" -> larson(allocator);
      case "virtual" -> new VirtualThreads(allocator);
      case "realloc" -> new Growth(allocator);
      default -> new TraceReplay(allocator, traceFile(name));
    };
  }

  public static Path traceFile(String name) {
    return Path.of(System.getProperty("checkout", "."), "examples", "traces", name + ".rep.gz");
  }

  private static Workload longChurn(Slots.Factory allocator, long seed) {
    Churn churn = Churn.standard(allocator, SLOTS, seed);
    return () -> churn.run(128);
  }

  private static Workload producerAndConsumer(HandOver ring) {
    return new TwoThreads(() -> ring::produce, () -> ring::consume);
  }

  /** Two new threads take over the blocks of the last two, churn them for a moment, and end. */
  private static Workload larson(Slots.Factory allocator) {
    List<Churn> estates =
        List.of(Churn.standard(allocator, SLOTS, 1), Churn.standard(allocator, SLOTS, 2));
    int batches = 16;
    return () -> {
      List<Thread> heirs =
          estates.stream()
              .<Thread>map(estate -> new FastThreadLocalThread(() -> estate.run(batches)))
              .toList();
      heirs.forEach(Thread::start);
      heirs.forEach(Uninterruptibles::joinUninterruptibly);
      return estates.size() * batches * Churn.BATCH;
    };
  }

  /** Lets the compiler see three other strategies in all shared code, from another call site. */
  private static Workload afterOtherStrategies(Slots.Factory allocator) {
    List<Heap> heaps =
        Stream.of(
                HeapConfig.builder("a").type("tlsf"),
                HeapConfig.builder("b").type("freelist"),
                HeapConfig.builder("c").type("pool").option("block-size", 64),
                HeapConfig.builder("d").type("slab"))
            .map(config -> Heaps.create(config.build()))
            .toList();
    heaps.forEach(heap -> heap.malloc(64));
    for (int i = 0; i < 200_000; i++) {
      Heap heap = heaps.get(i % heaps.size());
      long address = heap.malloc(64);
      heap.segment(address).set(JAVA_BYTE, 0, (byte) 1);
      heap.free(address);
    }
    return Churn.standard(allocator, SLOTS, 1);
  }
}
