package dev.heapsmith.examples;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Times {@link SkipList} beside the JDK's, with random keys of 16 bytes and values of 32. */
final class MemtableBenchmark {
  private static final int THREADS = 2;
  private static final int VALUE_BYTES = 32;

  /** Gets and overwrites each reach this share of the keys. */
  private static final int SAMPLE = 5;

  private MemtableBenchmark() {}

  static void run(int entries) {
    System.out.printf("%,d entries, %d threads; thousands of calls a second%n", entries, THREADS);
    System.out.printf(
        "%-22s %8s %8s %10s %14s %13s %12s%n",
        "", "insert", "get", "overwrite", "Java heap MiB", "collector ms", "native MiB");
    try (Heap heap = Heaps.create(HeapConfig.builder("memtable").build());
        SkipList table = new SkipList(heap)) {
      measure("SkipList", entries, table::put, table::get, () -> heap.stats().reservedBytes());
    }
    Map<byte[], byte[]> map = new ConcurrentSkipListMap<>(Arrays::compareUnsigned);
    measure("ConcurrentSkipListMap", entries, map::put, map::get, () -> 0);
  }

  private static void measure(
      String name,
      int entries,
      BiConsumer<byte[], byte[]> put,
      Function<byte[], byte @Nullable []> get,
      LongSupplier nativeBytes) {
    long heapBefore = liveJavaHeap();
    long collectorBefore = collectorMillis();
    IntConsumer write = id -> put.accept(keyOf(id), new byte[VALUE_BYTES]);
    long inserts = thousandsPerSecond(entries, 1, write);
    long gets =
        thousandsPerSecond(
            entries,
            SAMPLE,
            id -> checkState(requireNonNull(get.apply(keyOf(id))).length == VALUE_BYTES));
    long overwrites = thousandsPerSecond(entries, SAMPLE, write);
    long collector = collectorMillis() - collectorBefore;
    long javaHeap;
    try {
      javaHeap = Math.max(0, liveJavaHeap() - heapBefore);
    } finally {
      Reference.reachabilityFence(get);
    }
    System.out.printf(
        "%-22s %8d %8d %10d %14d %13d %12d%n",
        name, inserts, gets, overwrites, javaHeap >> 20, collector, nativeBytes.getAsLong() >> 20);
  }

  private static long thousandsPerSecond(int entries, int step, IntConsumer call) {
    long start = System.nanoTime();
    Memtable.onThreads(
        THREADS,
        thread -> {
          for (long id = (long) thread * step; id < entries; id += (long) THREADS * step) {
            call.accept((int) id);
          }
        });
    return 1_000_000L * Math.ceilDiv(entries, step) / (System.nanoTime() - start);
  }

  private static byte[] keyOf(int id) {
    byte[] key = new byte[16];
    new SplittableRandom(id).nextBytes(key);
    return key;
  }

  private static long liveJavaHeap() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }

  private static long collectorMillis() {
    return ManagementFactory.getGarbageCollectorMXBeans().stream()
        .mapToLong(GarbageCollectorMXBean::getCollectionTime)
        .sum();
  }
}
