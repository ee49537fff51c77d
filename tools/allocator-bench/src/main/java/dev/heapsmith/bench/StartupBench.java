package dev.heapsmith.bench;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.cli.report.Text;
import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.Callable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(
    name = "startup",
    description = "Time a fresh JVM's first block, beside Netty's first direct buffer.")
@SuppressWarnings("NullAway.Init") // picocli sets the field.
final class StartupBench implements Callable<Integer> {

  @CommandLine.ParentCommand Bench bench;

  @Override
  public Integer call() throws IOException {
    Map<String, double[]> nanos =
        Map.of("slab", new double[Match.ROUNDS], "netty", new double[Match.ROUNDS]);
    for (int round = 0; round < Match.ROUNDS; round++) {
      for (Map.Entry<String, double[]> peer : nanos.entrySet()) {
        peer.getValue()[round] = bench.jvms().numbersFrom(FirstBlock.class, peer.getKey())[0];
      }
    }
    Match match = new Match(nanos, Map.of());
    System.out.println(
        Text.format(
            "The first block takes %.0f ms: %.2f times as fast as Netty's",
            match.medianNanos("slab") / 1e6, match.speedup("slab", "netty")));
    return 0;
  }

  /** Prints the nanoseconds from the start of main to a written block. */
  static final class FirstBlock {
    private FirstBlock() {}

    public static void main(String[] args) {
      // Both log through this, and an application has started it before either.
      LoggerFactory.getLogger(FirstBlock.class).debug("starting");
      long start = System.nanoTime();
      if (args[0].equals("netty")) {
        ByteBufAllocator.DEFAULT.directBuffer(64).writeLong(1);
      } else {
        Heap heap = Heaps.open("bench");
        heap.set(JAVA_LONG, heap.malloc(64), 0, 1);
      }
      System.out.println(System.nanoTime() - start);
    }
  }
}
