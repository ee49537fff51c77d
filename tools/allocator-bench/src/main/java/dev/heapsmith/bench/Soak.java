package dev.heapsmith.bench;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.Sizes;
import dev.heapsmith.cli.replay.Contestant;
import dev.heapsmith.cli.report.Text;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import picocli.CommandLine;
import picocli.CommandLine.Command;

@Command(
    name = "soak",
    description =
        "Churn with checked contents on threads that come and go, and watch resident memory.")
final class Soak implements Callable<Integer> {
  private static final int SLOTS = 16_384;
  private static final int STEPS_PER_THREAD = 2000;
  private static final int SAMPLES = 10;

  /** Resident memory is flat if the second half of the run adds no more than this. */
  private static final long TOLERANCE = 16L << 20;

  @CommandLine.Option(names = "--minutes", description = "For each heap. The default is 10.")
  double minutes = 10;

  @CommandLine.Option(
      names = "--heap",
      paramLabel = "TYPE[,KEY=VALUE]...",
      description = "May be repeated. The default is each of ours.")
  List<String> heaps =
      List.of("slab", "tlsf", "freelist", "pool,block-size=256", "debug,debug-stack-depth=2");

  private final LongAdder operations = new LongAdder();
  private final Queue<Throwable> failures = new ConcurrentLinkedQueue<>();

  @Override
  public Integer call() throws IOException {
    boolean passed = true;
    for (String spec : heaps) {
      passed &= soak(spec);
    }
    return passed ? 0 : CommandLine.ExitCode.SOFTWARE;
  }

  private boolean soak(String spec) throws IOException {
    failures.clear();
    long[] resident = new long[SAMPLES];
    try (Heap heap = new Contestant(spec).open()) {
      long largest = heap.config().option("block-size").map(Sizes::parse).orElse(1L << 17);
      AtomicLongArray slots = new AtomicLongArray(SLOTS);
      RandomGenerator seeds = new SplittableRandom(1);
      for (int sample = 0; sample < SAMPLES && failures.isEmpty(); sample++) {
        long deadline = System.nanoTime() + (long) (minutes * 60e9 / SAMPLES);
        do {
          generation(seed -> churn(heap, slots, largest, new SplittableRandom(seed)), seeds);
        } while (System.nanoTime() - deadline < 0 && failures.isEmpty());
        heap.verify();
        resident[sample] = residentOutsideJavaHeap();
      }
      for (int slot = 0; slot < SLOTS && failures.isEmpty(); slot++) {
        checkAndFree(heap, slots.get(slot));
      }
    }
    long growth =
        resident[SAMPLES - 1] - Arrays.stream(resident, 0, SAMPLES / 2).max().orElseThrow();
    System.out.println(
        Text.format(
            "%s: %,d operations, %d failures; resident MiB outside the Java heap %s: %s",
            spec,
            operations.sumThenReset(),
            failures.size(),
            Arrays.toString(Arrays.stream(resident).map(bytes -> bytes >> 20).toArray()),
            growth <= TOLERANCE ? "flat" : "GROWING"));
    failures.forEach(System.out::println);
    return failures.isEmpty() && growth <= TOLERANCE;
  }

  private void generation(LongConsumer work, RandomGenerator seeds) {
    IntStream.range(0, 12)
        .mapToObj(
            i -> {
              long seed = seeds.nextLong();
              return (i < 4 ? Thread.ofPlatform() : Thread.ofVirtual())
                  .uncaughtExceptionHandler((thread, e) -> failures.add(e))
                  .start(() -> work.accept(seed));
            })
        .toList()
        .forEach(Uninterruptibles::joinUninterruptibly);
  }

  private void churn(Heap heap, AtomicLongArray slots, long largest, RandomGenerator random) {
    for (int step = 0; step < STEPS_PER_THREAD; step++) {
      long size =
          Math.min(
              largest, 8 + random.nextLong(8L << random.nextInt(random.nextInt(16) == 0 ? 15 : 8)));
      int slot = random.nextInt(SLOTS);
      long address = slots.getAndSet(slot, 0);
      check(heap, address);
      if (random.nextInt(8) == 0) {
        address = heap.realloc(address, size);
      } else {
        heap.free(address);
        address = heap.malloc(size);
      }
      MemorySegment block = heap.segment(address);
      for (long offset = 0; offset + Long.BYTES <= block.byteSize(); offset += Long.BYTES) {
        block.set(JAVA_LONG_UNALIGNED, offset, pattern(address, offset));
      }
      checkAndFree(heap, slots.getAndSet(slot, address));
    }
    operations.add(STEPS_PER_THREAD);
  }

  private static void checkAndFree(Heap heap, long address) {
    check(heap, address);
    heap.free(address);
  }

  private static void check(Heap heap, long address) {
    MemorySegment block = address == 0 ? MemorySegment.NULL : heap.segment(address);
    for (long offset = 0; offset + Long.BYTES <= block.byteSize(); offset += Long.BYTES) {
      checkState(
          block.get(JAVA_LONG_UNALIGNED, offset) == pattern(address, offset),
          "damage at %s + %s",
          address,
          offset);
    }
  }

  private static long pattern(long address, long offset) {
    return address * 0x9E3779B97F4A7C15L + offset;
  }

  /** The Java heap is fixed and touched at the start, so what it holds moves nothing here. */
  private static long residentOutsideJavaHeap() throws IOException {
    return ProcessMemory.SELF.residentBytes() - Runtime.getRuntime().totalMemory();
  }
}
