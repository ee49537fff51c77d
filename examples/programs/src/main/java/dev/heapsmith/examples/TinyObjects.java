package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import com.sun.management.ThreadMXBean;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.pool.Capacity;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.Locale;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Keeps 240,000 small records three ways, and measures the time and memory of each. */
final class TinyObjects {
  record Reading(@Capacity(16) String sensor, double value) {}

  private static final int COUNT = 240_000;
  private static final int ROUNDS = 8;
  private static final Struct<Reading> STRUCT = Struct.of(Reading.class);
  private static final LongUnaryOperator MALLOC =
      Libc.function("malloc", LongUnaryOperator.class, FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
  private static final LongConsumer FREE =
      Libc.function("free", LongConsumer.class, FunctionDescriptor.ofVoid(JAVA_LONG));
  // Counts bytes as they are allocated. What a collection leaves depends on the collector.
  private static final ThreadMXBean THREADS =
      ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

  private final long[] references = new long[COUNT];

  private TinyObjects() {}

  static void run() {
    TinyObjects example = new TinyObjects();
    System.out.println(COUNT + " records; the best of " + ROUNDS + " rounds");
    report("pool", example::inPool);
    report("Java objects", TinyObjects::onJavaHeap);
    report("malloc", example::withMalloc);
  }

  private record Cost(long nanos, long bytes) {
    // Each on its own: the first round may be the fastest, but its bytes include loading classes.
    Cost least(Cost other) {
      return new Cost(Math.min(nanos, other.nanos), Math.min(bytes, other.bytes));
    }
  }

  private static void report(String name, Supplier<Cost> round) {
    Cost best = Stream.generate(round).limit(ROUNDS).reduce(Cost::least).orElseThrow();
    System.out.printf(
        Locale.ROOT,
        "%-13s %6.1f ns %6.1f bytes per object%n",
        name,
        (double) best.nanos / COUNT,
        (double) best.bytes / COUNT);
  }

  private static Reading reading(int i) {
    return new Reading("sensor-" + i, i);
  }

  private static ObjectPool<Reading> openPool() {
    return ObjectPool.of(
        STRUCT,
        HeapConfig.builder("readings").option("reserve", 96_000).chunkSize(64 * 1024).build());
  }

  private Cost inPool() {
    long bytes = poolBytes();
    try (ObjectPool<Reading> pool = openPool()) {
      long start = System.nanoTime();
      Arrays.setAll(references, i -> pool.create(reading(i)));
      return new Cost(System.nanoTime() - start, bytes);
    }
  }

  // One record again and again, so that only the pool's tables count, outgrown ones included.
  private long poolBytes() {
    Reading any = reading(0);
    long before = THREADS.getCurrentThreadAllocatedBytes();
    try (ObjectPool<Reading> pool = openPool()) {
      Arrays.setAll(references, i -> pool.create(any));
      long onJavaHeap = THREADS.getCurrentThreadAllocatedBytes() - before;
      return onJavaHeap + pool.heap().stats().reservedBytes();
    }
  }

  private static Cost onJavaHeap() {
    Reading[] readings = new Reading[COUNT];
    long before = THREADS.getCurrentThreadAllocatedBytes();
    long start = System.nanoTime();
    Arrays.setAll(readings, TinyObjects::reading);
    return new Cost(System.nanoTime() - start, THREADS.getCurrentThreadAllocatedBytes() - before);
  }

  @SuppressWarnings("restricted")
  private Cost withMalloc() {
    MemorySegment everything = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);
    long start = System.nanoTime();
    for (int i = 0; i < COUNT; i++) {
      references[i] = MALLOC.applyAsLong(STRUCT.byteSize());
      STRUCT.place(everything, references[i], reading(i));
    }
    long nanos = System.nanoTime() - start;
    long pages = Arrays.stream(references).map(address -> address / 4096).distinct().count();
    Arrays.stream(references).forEach(FREE);
    return new Cost(nanos, pages * 4096);
  }
}
