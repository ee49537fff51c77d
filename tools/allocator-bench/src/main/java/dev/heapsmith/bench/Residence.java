package dev.heapsmith.bench;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.bench.peers.Peers;
import dev.heapsmith.bench.peers.Slots;
import dev.heapsmith.bench.workloads.Workloads;
import dev.heapsmith.cli.trace.Trace;
import dev.heapsmith.cli.trace.TraceReader;
import java.io.IOException;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/** The main class of a JVM that prints how many bytes an allocator makes resident. */
final class Residence {
  /**
   * A small Java heap that is resident from the start, and no compiler whose memory would come and
   * go.
   */
  static final String JVM_OPTIONS =
      " -Xms256m -Xmx256m -XX:MaxDirectMemorySize=4g -XX:+AlwaysPreTouch -XX:TieredStopAtLevel=1";

  static final String BURST = "burst";

  private static final int BURST_BLOCKS = 250_000;

  private Residence() {}

  /** Takes an allocator, and a trace to replay up to its peak or else {@link #BURST}. */
  public static void main(String[] args) throws IOException {
    Trace trace = args[1].equals(BURST) ? null : TraceReader.read(Workloads.traceFile(args[1]));
    Slots slots =
        Peers.open(args[0]).create(trace == null ? BURST_BLOCKS : trace.summary().slots());
    warmUp(slots);
    long before = ProcessMemory.SELF.residentBytes();
    if (trace == null) {
      burst(slots);
    } else {
      replayToPeak(trace, slots);
    }
    System.out.println(ProcessMemory.SELF.residentBytes() - before);
  }

  private static void replayToPeak(Trace trace, Slots slots) {
    for (int i = 0; i <= trace.summary().peakOperation(); i++) {
      int size = (int) Math.max(1, trace.size(i));
      switch (trace.kind(i)) {
        case Trace.FREE -> slots.free(trace.slot(i));
        case Trace.REALLOC -> slots.resize(trace.slot(i), size);
        default -> slots.allocate(trace.slot(i), size);
      }
      slots.fill(trace.slot(i), trace.kind(i) == Trace.FREE ? 0 : size);
    }
  }

  /** Fills 1 GiB, frees it, and goes on with light traffic for three seconds. */
  private static void burst(Slots slots) {
    RandomGenerator random = new SplittableRandom(1);
    for (int slot = 0; slot < BURST_BLOCKS; slot++) {
      int size = random.nextInt(16, 8500);
      slots.allocate(slot, size);
      slots.fill(slot, size);
    }
    IntStream.range(0, BURST_BLOCKS).forEach(slots::free);
    for (int i = 0; i < 300; i++) {
      slots.allocate(0, 100);
      slots.free(0);
      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(10));
    }
  }

  /** Loads the allocator's code, whose memory would otherwise count as its blocks'. */
  static void warmUp(Slots slots) {
    for (int i = 0; i < 20_000; i++) {
      slots.allocate(0, 16);
      slots.resize(0, 32);
      slots.fill(0, 32);
      slots.free(0);
    }
    System.gc();
  }
}
