package dev.heapsmith.bench.pauses;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.bench.peers.Peers;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.ToIntFunction;
import java.util.random.RandomGenerator;

/** One line of the table of pauses. The lines of a group are read against each other. */
public enum Scenario {
  FULL_CACHE("full-cache", "512 MiB of handles"),
  ONE_PUTTER("many-putters", "32 MiB, one thread"),
  MANY_PUTTERS("many-putters", "32 MiB, 200 threads"),
  KEYED("off-heap-cache", "512 MiB, one thread"),
  KEYED_CROWD("off-heap-cache", "512 MiB, 200 threads"),
  LARGE_PUT_MIN_SIZE("large-put", "4 MiB, min-size=256m"),
  LARGE_PUT_CHUNK_SIZE("large-put", "4 MiB, chunk-size=128m"),
  VICTIMS_100("victims", "100 MiB of addresses"),
  VICTIMS_1000("victims", "1,000 MiB of addresses"),
  NEW_THREADS("new-threads", "1,200 threads, 300 blocks each");

  private static final int MIB = 1 << 20;
  private static final long UNTIL_TIME_IS_UP = Long.MAX_VALUE;

  public final String group;
  public final String detail;

  Scenario(String group, String detail) {
    this.group = group;
    this.detail = detail;
  }

  /** Takes a heap and a scenario, and prints each {@link Figure} on a line. */
  public static void main(String[] args) {
    Outcome outcome = valueOf(args[1]).run(args[0]);
    Arrays.stream(Figure.values()).forEach(figure -> System.out.println(figure.of(outcome)));
  }

  private Outcome run(String heap) {
    return switch (this) {
      case FULL_CACHE -> mixedPuts(new HandleCache(limited(heap, 512)), 1);
      case ONE_PUTTER -> mixedPuts(new HandleCache(limited(heap, 32)), 1);
      case MANY_PUTTERS -> mixedPuts(new HandleCache(limited(heap, 32)), 200);
      case KEYED -> mixedPuts(new KeyedCache(limited(heap, 512)), 1);
      case KEYED_CROWD -> mixedPuts(new KeyedCache(limited(heap, 512)), 200);
      case LARGE_PUT_MIN_SIZE -> largePut(heap + ",min-size=256m");
      case LARGE_PUT_CHUNK_SIZE -> largePut(heap + ",chunk-size=128m");
      case VICTIMS_100 -> mixedPuts(new AddressCache(limited(heap, 100)), 1);
      case VICTIMS_1000 -> mixedPuts(new AddressCache(limited(heap, 1000)), 1);
      case NEW_THREADS -> newThreads(Peers.heap(heap));
    };
  }

  private static HeapConfig limited(String heap, int mebibytes) {
    return Peers.config(heap + ",max-size=" + mebibytes + "m");
  }

  private static Outcome mixedPuts(Cache cache, int threads) {
    fill(cache, Scenario::mixedSize);
    return timePuts(cache, threads, UNTIL_TIME_IS_UP, Scenario::mixedSize);
  }

  private static Outcome largePut(String heap) {
    Cache cache = new HandleCache(limited(heap, 256));
    fill(cache, random -> 40_000);
    return timePuts(cache, 1, 1, random -> 4 * MIB);
  }

  private static Outcome newThreads(Heap heap) {
    return new Outcome(
        Timings.measure(
            1200,
            300,
            random -> random.nextInt(1, 4097),
            size -> heap.set(JAVA_BYTE, heap.malloc(size), 0, (byte) 1)),
        Double.NaN,
        Double.NaN);
  }

  /** Puts until the first eviction. */
  private static void fill(Cache cache, ToIntFunction<RandomGenerator> sizes) {
    RandomGenerator random = new SplittableRandom(-1);
    while (!cache.hasEvicted()) {
      cache.put(sizes.applyAsInt(random));
    }
  }

  private static Outcome timePuts(
      Cache cache, int threads, long putsEach, ToIntFunction<RandomGenerator> sizes) {
    long evictedBefore = cache.evictedBytes();
    Timings timings = Timings.measure(threads, putsEach, sizes, cache::put);
    return new Outcome(
        timings,
        (double) cache.dataBytes() / (double) cache.limit,
        (double) (cache.evictedBytes() - evictedBefore));
  }

  /** One in 10,000 is near 1 MiB, 1% are near 20 KB, and the rest near 200 bytes. */
  private static int mixedSize(RandomGenerator random) {
    int draw = random.nextInt(10_000);
    int typical = draw == 0 ? MIB : draw <= 100 ? 20_000 : 200;
    return random.nextInt(typical / 2, typical + typical / 2 + 1);
  }
}
