package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Longs;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.cache.OffHeapCache;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** However late in a call an {@link Error} comes, every block is where its caller believes. */
class LateErrorsTest {
  @ParameterizedTest
  @EnumSource
  void noBlockIsLost(Starvation starvation) {
    List<String> options =
        List.of(
            Programs.NATIVE_ACCESS,
            "-Xmx10m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:MaxJavaStackTraceDepth=40");
    assertThat(Programs.run(Programs.java(options, Starves.class, starvation.name()))).isEmpty();
  }

  static final class Starves {
    private static final long MARK = 42;
    private static final String DEBUG = "slab debug=true debug-stack-depth=0";

    /** Made in advance, as there may be no room for it later. */
    @SuppressWarnings("StaticAssignmentOfThrowable")
    private static final OutOfMemoryError REFUSED = new OutOfMemoryError();

    /** Null in the first round, which initialises classes while that can be done. */
    private static Starvation starvation;

    private static int errors;

    public static void main(String[] args) {
      Starvation wanted = Starvation.valueOf(args[0]);
      Concurrently.run(
          Thread.ofPlatform().stackSize(180 * KIB),
          1,
          _ -> {
            callAll(wanted);
            starvation = wanted;
            callAll(wanted);
          });
      assertThat(errors).isPositive();
    }

    private static void callAll(Starvation kind) {
      for (String type : List.of("slab", "tlsf", "freelist", DEBUG)) {
        HeapConfig.Builder config = Configs.of(type + " on-failure=return-null", 0);
        if (kind == Starvation.STACK) {
          // The move then ends with the release of a chunk.
          growHandle(config.purgeDelay(Duration.ZERO).build(), 100 * KIB, 500 * KIB);
        } else {
          // The source moves the block's pages, and then its chunk needs a new record. A debug
          // heap would write to every byte.
          long grown = type.equals(DEBUG) ? 6 * MIB : 100 * MIB;
          growHandle(config.build(), 3 * MIB, grown);
          growSegment(config.build(), 3 * MIB, grown);
        }
      }
      if (kind == Starvation.STACK) {
        useHandles(Configs.of("slab", 0).purgeDelay(Duration.ZERO).build());
      }
      useCache(kind == Starvation.STACK ? 20 : 1);
    }

    private static void useCache(int rounds) {
      try (OffHeapCache cache =
          OffHeapCache.builder(Configs.of("slab max-size=256k", 0).build()).build()) {
        byte[] key = new byte[2];
        byte[] small = new byte[50];
        byte[] large = new byte[100_000];
        Pin[] pin = new Pin[1];
        List<Runnable> calls =
            List.of(
                () -> cache.put(key, small),
                () -> pin[0] = cache.pin(key),
                () -> cache.put(key, small),
                () -> pin[0].close(),
                () -> cache.put(key, large),
                () -> cache.remove(key),
                () -> cache.setMaxSize(200 * KIB),
                cache::clear);
        for (int round = 0; round < rounds; round++) {
          cache.setMaxSize(256 * KIB);
          LongStream.range(0, 5000).forEach(number -> cache.put(Longs.toByteArray(number), small));
          for (Runnable call : calls) {
            starve(
                () -> {
                  call.run();
                  return 0;
                });
            // It would wait for ever for a lock that was left held.
            Concurrently.run(1, _ -> cache.cleanUp());
          }
          assertThat(cache.size()).isZero();
          assertThat(cache.heap().stats().liveBlocks()).as("the index's one block").isOne();
          cache.heap().verify();
        }
      }
    }

    private static long starve(LongSupplier call) {
      return starvation == null ? call.getAsLong() : starvation.call(call, more -> errors += more);
    }

    /** A source that finds the Java heap full has refused, and the caller tries again. */
    private static long unlessRefused(long result) {
      if (result == 0) {
        throw REFUSED;
      }
      return result;
    }

    private static void growHandle(HeapConfig config, long from, long to) {
      try (Handles handles = Handles.create(config)) {
        long handle = handles.malloc(from);
        handles.set(JAVA_LONG, handle, 0, MARK);
        handles.malloc(from);
        starve(() -> unlessRefused(handles.realloc(handle, to)));
        handles.calloc(from);
        assertThat(handles.get(JAVA_LONG, handle, 0)).isEqualTo(MARK);
        assertThat(handles.sizeOf(handle)).isGreaterThanOrEqualTo(to);
        handles.free(handle);
        handles.heap().verify();
      }
    }

    private static void growSegment(HeapConfig config, long from, long to) {
      try (Heap heap = Heaps.create(config)) {
        MemorySegment block = heap.allocate(from);
        block.set(JAVA_LONG, 0, MARK);
        heap.malloc(from);
        long moved = starve(() -> unlessRefused(heap.reallocate(block, to).address()));
        assertThat(heap.get(JAVA_LONG, moved, 0)).isEqualTo(MARK);
        heap.verify();
      }
    }

    private static void useHandles(HeapConfig config) {
      try (Handles handles = Handles.create(config)) {
        long[] all = LongStream.generate(() -> handles.malloc(3000)).limit(200).toArray();
        IntStream.range(0, all.length).filter(i -> i % 20 != 0).forEach(i -> handles.free(all[i]));
        long[] kept = IntStream.range(0, 10).mapToLong(i -> all[20 * i]).toArray();
        LongStream.of(kept).forEach(handle -> handles.set(JAVA_LONG, handle, 0, handle));
        long used = kept[0];
        byte[] bytes = new byte[100];
        Pin[] pin = new Pin[1];
        List<Runnable> calls =
            List.of(
                () -> handles.malloc(100),
                () -> handles.calloc(100_000),
                () -> handles.get(JAVA_LONG, used, 8),
                () -> handles.set(JAVA_LONG, used, 8, 1L),
                () -> handles.read(used, 8, bytes),
                () -> handles.write(used, 8, bytes),
                () -> pin[0] = handles.pin(used),
                () -> pin[0].close(),
                () -> handles.compact(100),
                handles::compact,
                handles::trim);
        for (Runnable call : calls) {
          starve(
              () -> {
                call.run();
                return 0;
              });
          for (long handle : kept) {
            assertThat(handles.get(JAVA_LONG, handle, 0)).isEqualTo(handle);
          }
        }
        assertThat(handles.realloc(used, 6000)).as("no pin is left").isEqualTo(used);
        handles.heap().verify();
      }
    }
  }
}
