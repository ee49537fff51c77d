package dev.heapsmith.examples;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.pool.Capacity;
import dev.heapsmith.pool.ObjectPool;
import dev.heapsmith.pool.Struct;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Comparator;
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

  private final long[] references = new long[COUNT];

  private TinyObjects() {}

  static void run() {
    TinyObjects example = new TinyObjects();
    System.out.println(COUNT + " records; the best of " + ROUNDS + " rounds");
    report("pool", example::inPool);
    report("Java objects", TinyObjects::onJavaHeap);
    report("malloc", example::withMalloc);
  }

  private record Cost(long nanos, long bytes) {}

  private static void report(String name, Supplier<Cost> round) {
    Cost best =
        Stream.generate(round)
            .limit(ROUNDS)
            .min(Comparator.comparingLong(Cost::nanos))
            .orElseThrow();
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

  private Cost inPool() {
    long before = javaHeapBytes();
    HeapConfig config =
        HeapConfig.builder("readings").option("reserve", 96_000).chunkSize(64 * 1024).build();
    try (ObjectPool<Reading> pool = ObjectPool.of(STRUCT, config)) {
      long start = System.nanoTime();
      Arrays.setAll(references, i -> pool.create(reading(i)));
      return new Cost(
          System.nanoTime() - start,
          pool.heap().stats().reservedBytes() + javaHeapBytes() - before);
    }
  }

  private static Cost onJavaHeap() {
    Reading[] readings = new Reading[COUNT];
    long before = javaHeapBytes();
    long start = System.nanoTime();
    Arrays.setAll(readings, TinyObjects::reading);
    try {
      return new Cost(System.nanoTime() - start, javaHeapBytes() - before);
    } finally {
      Reference.reachabilityFence(readings);
    }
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

  // As the collection left it: the present figure jumps whenever a thread takes a new buffer.
  private static long javaHeapBytes() {
    System.gc();
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }
}
