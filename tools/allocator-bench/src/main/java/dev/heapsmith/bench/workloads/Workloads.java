package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.peers.Slots;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The workloads, by name. */
public final class Workloads {
  /** The system property that holds the path of the size histogram. */
  public static final String HISTOGRAM = "bench.histogram";

  /** The sample traces that are timed. */
  public static final List<String> TRACES = List.of("sqlite", "jq", "cc1", "perl", "python");

  /** Those whose memory is measured: also two small programs that ask for many sizes. */
  public static final List<String> MEMORY_TRACES =
      Stream.concat(TRACES.stream(), Stream.of("make", "awk")).toList();

  private static final int SLOTS = 4096;

  private Workloads() {}

  public static Workload create(String name, String peer) {
    return switch (name) {
      case "chase" -> new Chase(peer, 1000);
      case "chase-400m" -> new Chase(peer, 400_000_000 / Chase.NODE);
      case "arena" -> new Arenas(Arenas.of(peer), 1);
      case "arena-two-threads" -> onTwoThreads(Arenas.of(peer));
      case "bytebuf" -> new Messages(Peers.netty(peer));
      case "vectors" -> new Vectors(Peers.arrow(peer));
      case "evicting" -> new FullCache(Peers.heap(peer), 0);
      case "evicting-200-idle" -> new FullCache(Peers.heap(peer), 200);
      case "crowd-120" -> new Crowd(() -> Peers.heap(peer), 120);
      case "crowd-1200" -> new Crowd(() -> Peers.heap(peer), 1200);
      default -> create(name, Peers.open(peer));
    };
  }

  private static Workload onTwoThreads(Supplier<Arena> arenas) {
    return new TwoThreads(() -> new Arenas(arenas, 16), () -> new Arenas(arenas, 16));
  }

  private static Workload create(String name, Slots.Factory allocator) {
    return switch (name) {
      case "churn" -> Churn.standard(allocator, SLOTS, 1);
      case "churn-1m" -> Churn.standard(allocator, 1_000_000, 1);
      case "churn-10m" -> Churn.standard(allocator, 10_000_000, 1);
      case "large" -> large(allocator, 1);
      case "large-two-threads" ->
          new TwoThreads(
              () -> repeated(large(allocator, 1), 16), () -> repeated(large(allocator, 2), 16));
      case "fixed-64-two-threads" ->
          new TwoThreads(
              () -> repeated(fixed(allocator, 1), 128), () -> repeated(fixed(allocator, 2), 128));
      case "fixed-64" -> fixed(allocator, 1);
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
      case "realloc" -> new Growth(allocator, 64, 64 << 10);
      case "realloc-large" -> new Growth(allocator, 4, 64 << 20);
      default -> new TraceReplay(allocator, traceFile(name));
    };
  }

  public static Path traceFile(String name) {
    return Path.of(System.getProperty("checkout", "."), "examples", "traces", name + ".rep.gz");
  }

  private static Workload longChurn(Slots.Factory allocator, long seed) {
    return repeated(Churn.standard(allocator, SLOTS, seed), 128);
  }

  private static Workload repeated(Churn churn, int batches) {
    return () -> churn.run(batches);
  }

  private static Churn fixed(Slots.Factory allocator, long seed) {
    return new Churn(allocator, SLOTS, random -> 64, false, seed);
  }

  private static Churn large(Slots.Factory allocator, long seed) {
    return new Churn(
        allocator,
        256,
        random -> (int) ((32 << 10) * Math.pow(64, random.nextDouble())),
        false,
        seed);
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
}
