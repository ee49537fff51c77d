package dev.heapsmith.bench.caches;

import java.lang.management.ManagementFactory;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.DoubleStream;

/** What a full cache takes beyond its keys and values. */
public final class Footprint {
  private static final int KEY = 16;
  private static final int MEAN_VALUE = 100;

  private Footprint() {}

  /**
   * Takes a cache and its limit in MiB, and fills it twice over. Prints its entries, the bytes of
   * the limit for each beyond its key and value, and the MiB that it takes of the Java heap.
   */
  public static void main(String[] args) {
    long limit = Long.parseLong(args[1]) << 20;
    int puts = (int) (2 * limit / (KEY + MEAN_VALUE));
    long before = javaHeapInUse();
    CachePeer cache = CachePeer.open(args[0], limit, puts / 3);
    RandomGenerator random = new SplittableRandom(1);
    for (int i = 0; i < puts; i++) {
      cache
          .put()
          .accept(CachePeer.key(i), new byte[random.nextInt(MEAN_VALUE - 20, MEAN_VALUE + 21)]);
    }
    double javaHeap = (double) (javaHeapInUse() - before) / (1 << 20);
    double entries = (double) cache.size().getAsLong();
    DoubleStream.of(entries, (double) limit / entries - KEY - MEAN_VALUE, javaHeap)
        .forEach(System.out::println);
  }

  private static long javaHeapInUse() {
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
