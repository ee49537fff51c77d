package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.peers.Slots;
import dev.heapsmith.bench.peers.Tally;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The workloads, by name. */
public final class Workloads {
  /** The system property that holds the path of the size histogram. */
  public static final String HISTOGRAM = "bench.histogram";

  /** The sample traces that are timed. */
  public static final List<String> TRACES = List.of("sqlite", "jq", "cc1", "perl", "python");

  /** Traces that no setting was chosen on. They show whether a gain carries over. */
  public static final List<String> HELD_OUT_TRACES = List.of("lua", "ruby");

  /** Those whose memory is measured: also two small programs that ask for many sizes. */
  public static final List<String> MEMORY_TRACES =
      Stream.concat(TRACES.stream(), Stream.of("make", "awk")).toList();

  private static final int SLOTS = 4096;

  private static final Map<String, Integer> CHASE_NODES =
      Map.of("chase", 1000, "chase-400m", 400_000_000 / Chase.NODE);

  /** Those that need more of an allocator than {@link Slots} offers. Each takes its name. */
  private static final Map<String, Function<String, Workload>> WITHOUT_SLOTS =
      Map.ofEntries(
          Map.entry("arena", peer -> new Arenas(Arenas.of(peer), 1)),
          Map.entry("arena-two-threads", peer -> onTwoThreads(Arenas.of(peer))),
          Map.entry("reads", Reads::new),
          Map.entry("bytebuf", peer -> new Messages(Peers.netty(peer))),
          Map.entry("vectors", peer -> new Vectors(Peers.arrow(peer))),
          Map.entry("evicting", peer -> new FullCache(Peers.heap(peer), 0)),
          Map.entry("evicting-200-idle", peer -> new FullCache(Peers.heap(peer), 200)),
          Map.entry("crowd-120", peer -> new Crowd(() -> Peers.heap(peer), 120)),
          Map.entry("crowd-1200", peer -> new Crowd(() -> Peers.heap(peer), 1200)),
          Map.entry("cache-gets", peer -> CacheCalls.mostlyGets(peer, 1)),
          Map.entry("cache-gets-two-threads", peer -> CacheCalls.mostlyGets(peer, 2)),
          Map.entry("cache-get-all", CacheCalls::bulkGets),
          Map.entry("cache-full", CacheCalls::fullPuts));

  private Workloads() {}

  public static Workload create(String name, String peer) {
    Function<String, Workload> special = WITHOUT_SLOTS.get(name);
    if (special != null) {
      return special.apply(peer);
    }
    Integer nodes = CHASE_NODES.get(name);
    return nodes != null ? new Chase(peer, nodes) : create(name, Peers.open(peer));
  }

  /**
   * Returns the most bytes that a workload holds at once, or NaN if its blocks are not its own to
   * count. It plays the same requests on no allocator, so that the timed runs need count nothing.
   */
  public static double peakLiveBytes(String name) {
    if (WITHOUT_SLOTS.containsKey(name)) {
      return Double.NaN;
    }
    Integer nodes = CHASE_NODES.get(name);
    if (nodes != null) {
      return (double) nodes * Chase.NODE;
    }
    Tally tally = Tally.withoutMemory();
    try (Workload workload = create(name, tally)) {
      long operations = 0;
      while (operations < 2L * Script.LENGTH) {
        operations += workload.run();
      }
    }
    return (double) tally.peakLiveBytes();
  }

  private static Workload onTwoThreads(Supplier<Arena> arenas) {
    return new TwoThreads(() -> new Arenas(arenas, 16), () -> new Arenas(arenas, 16));
  }

  private static Workload create(String name, Slots.Factory allocator) {
    return switch (name) {
      case "churn" -> Churn.standard(allocator, SLOTS, 1);
      case "large-caller" -> new LargeCaller(allocator, SLOTS);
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
      case "virtual" -> new VirtualThreads(allocator, 10_000, false);
      case "virtual-blocking" -> new VirtualThreads(allocator, 500, true);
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
        allocator, 256, random -> Script.logUniform(random, 32 << 10, 2 << 20), false, seed);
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
