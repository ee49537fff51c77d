package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static dev.heapsmith.cache.Caches.value;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import java.nio.ByteBuffer;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.AtomicReference;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CacheThreadsTest {
  private static byte[] versionOf(long number, long version) {
    RandomGenerator random = new SplittableRandom(number << 32 | version);
    byte[] bytes =
        value(random.nextLong(), 8 + random.nextInt(random.nextInt(500) == 0 ? 100_000 : 300));
    ByteBuffer.wrap(bytes).putLong(version);
    return bytes;
  }

  @ParameterizedTest
  @CsvSource({"slab, 2", "tlsf, 2", "slab, 64"})
  void noReaderSeesATornForeignOrOvertakenValue(String heap, long mebibytes) {
    int writers = 4;
    int keys = 20_000;
    // By key: no version below this may be seen any more.
    AtomicLongArray oldest = new AtomicLongArray(keys);
    try (OffHeapCache cache = Caches.of(heap, mebibytes * MIB).build()) {
      Concurrently.run(
          2 * writers,
          thread -> {
            RandomGenerator random = new SplittableRandom(thread);
            for (int step = 1; step <= 60_000; step++) {
              int number =
                  random.nextInt((step % 2 == 0 ? keys : 40) / writers) * writers
                      + thread % writers;
              if (thread >= writers) {
                read(cache, number, oldest.get(number), step % 8 == 1);
              } else if (thread == 0 && step % 20_000 == 0) {
                cache.clear();
              } else if (random.nextInt(10) == 0) {
                cache.remove(key(number));
                oldest.set(number, step);
              } else {
                cache.put(key(number), versionOf(number, step));
                oldest.set(number, step);
              }
            }
          });
      assertThat(cache.stats().hits()).isGreaterThan(10_000);
      cache.clear();
      cache.heap().verify();
      assertThat(cache.heap().stats().liveBlocks()).isOne();
    }
  }

  private static void read(OffHeapCache cache, int number, long oldest, boolean inPlace) {
    try (Pin pin = inPlace ? cache.pin(key(number)) : null) {
      byte[] found = pin != null ? pin.segment().toArray(JAVA_BYTE) : cache.get(key(number));
      if (found != null) {
        long version = ByteBuffer.wrap(found).getLong();
        assertTrue(version >= oldest);
        assertArrayEquals(versionOf(number, version), found);
      }
    }
  }

  @Test
  void aCrowdWhoseValuesExceedTheLimitTogetherIsServed() {
    try (OffHeapCache cache = Caches.of("slab", 8 * MIB).build()) {
      byte[] value = new byte[MIB];
      Concurrently.run(
          50,
          thread -> IntStream.range(0, 10).forEach(i -> cache.put(key(10L * thread + i), value)));
      assertThat(cache.size() + cache.stats().evictions()).isEqualTo(500);
    }
  }

  @Test
  void aLoaderRunsOnceHoweverManyAsk() {
    try (OffHeapCache cache = Caches.of("slab", 8 * MIB).build()) {
      AtomicInteger runs = new AtomicInteger();
      Concurrently.run(
          16,
          _ -> {
            for (int number = 0; number < 2000; number++) {
              byte[] found = cache.get(key(number), key -> runs.incrementAndGet() > 0 ? key : null);
              assertArrayEquals(key(number), found);
            }
          });
      assertThat(runs).hasValue(2000);
    }
  }

  @Test
  void thoseWhoWaitForALoaderShareItsFailure() {
    try (OffHeapCache cache = Caches.of("slab", MIB).build()) {
      RuntimeException failure = new UnsupportedOperationException();
      AtomicReference<Throwable> seen = new AtomicReference<>();
      Thread waiter =
          Thread.ofPlatform()
              .uncaughtExceptionHandler((_, e) -> seen.set(e))
              .unstarted(() -> cache.get(key(1), key -> key));
      assertThatThrownBy(
              () ->
                  cache.get(
                      key(1),
                      _ -> {
                        waiter.start();
                        Concurrently.await(
                            "it waits", () -> waiter.getState() == Thread.State.WAITING);
                        throw failure;
                      }))
          .isSameAs(failure);
      Uninterruptibles.joinUninterruptibly(waiter);
      assertThat(seen).hasValue(failure);
      assertThat(cache.get(key(1), key -> key)).isEqualTo(key(1));
    }
  }
}
