package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static dev.heapsmith.cache.Caches.value;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.handles.Pin;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Random calls, against a map of the latest puts. */
@SuppressWarnings({
  "ArrayRecordComponent",
  "ByteBufferBackingArray"
}) // No record is compared, and keys wrap arrays.
class CacheModelTest {
  private record Put(byte[] value, long deadline) {}

  private record Held(Pin pin, byte[] value) {}

  private final AtomicLong now = new AtomicLong(1_000_000);
  private final Map<ByteBuffer, Put> model = new HashMap<>();
  private final Deque<Held> pins = new ArrayDeque<>();

  @ParameterizedTest
  @CsvSource({
    "slab, 1, 64",
    "slab, 2, 2048",
    "slab, 3, 262144",
    "tlsf, 4, 64",
    "tlsf, 5, 2048",
    "tlsf, 6, 262144",
    "freelist, 7, 1024",
    "slab min-size=1m, 8, 2048",
    "slab debug=true debug-stack-depth=0, 9, 2048"
  })
  void eachGetHasTheLatestPutOrWasEvicted(String heap, long seed, long limitInKib) {
    RandomGenerator random = new SplittableRandom(seed);
    long limit = limitInKib * KIB;
    try (OffHeapCache cache =
        Caches.of(heap, limit).clock(() -> Instant.ofEpochMilli(now.get())).build()) {
      for (int step = 0; step < 60_000; step++) {
        int number = random.nextInt(step % 20_000 < 15_000 ? 20_000 : 50);
        byte[] key = value(number, number == 0 ? 0 : 4 + number % 37);
        int draw = random.nextInt(10_000);
        if (draw < 5000) {
          put(
              cache,
              key,
              value(
                  step,
                  random.nextInt(
                      draw < 10 ? (int) Math.min(limit / 16, MIB) : 8 << random.nextInt(7))),
              random);
        } else if (draw < 9000) {
          check(cache, key, cache.get(key));
        } else if (draw < 9700) {
          boolean was = cache.remove(key);
          assertThat(expected(key) != null)
              .matches(isLive -> was == isLive || (isLive && cache.stats().evictions() > 0));
          model.remove(ByteBuffer.wrap(key));
        } else if (draw < 9990) {
          pin(cache, key);
          now.incrementAndGet();
        } else if (draw < 9995) {
          checkAll(cache);
        } else if (draw < 9999) {
          unpinAllBut(0);
          cache.setMaxSize(limit / 2 + random.nextLong(limit / 2));
          assertThat(cache.heap().stats().reservedBytes())
              .isLessThanOrEqualTo(cache.heap().config().maxSize());
        } else {
          cache.clear();
          model.clear();
        }
      }
      assertThat(cache.stats().hits()).isGreaterThan(1000);
      assertThat(cache.heap().stats().peakReservedBytes()).isLessThanOrEqualTo(limit);
      unpinAllBut(0);
      cache.clear();
      cache.heap().verify();
      assertThat(cache.heap().stats().liveBlocks()).as("the index's one block").isOne();
    }
  }

  private void put(OffHeapCache cache, byte[] key, byte[] value, RandomGenerator random) {
    long lifetime = random.nextBoolean() ? random.nextInt(300) : Long.MAX_VALUE / 2;
    if (lifetime < 300) {
      cache.put(
          MemorySegment.ofArray(key), MemorySegment.ofArray(value), Duration.ofMillis(lifetime));
    } else {
      cache.put(key, value);
    }
    model.put(ByteBuffer.wrap(key), new Put(value, now.get() + lifetime));
    assertArrayEquals(expected(key), cache.get(key));
  }

  private byte[] expected(byte[] key) {
    Put put = model.get(ByteBuffer.wrap(key));
    return put == null || put.deadline <= now.get() ? null : put.value;
  }

  private void check(OffHeapCache cache, byte[] key, byte[] found) {
    if (found == null && cache.stats().evictions() > 0) {
      model.remove(ByteBuffer.wrap(key));
    }
    assertArrayEquals(expected(key), found);
  }

  private void pin(OffHeapCache cache, byte[] key) {
    Pin pin = cache.pin(key);
    check(cache, key, pin == null ? null : pin.segment().toArray(JAVA_BYTE));
    if (pin != null) {
      pins.add(new Held(pin, expected(key)));
    }
    unpinAllBut(2);
  }

  private void unpinAllBut(int count) {
    while (pins.size() > count) {
      Held held = pins.remove();
      assertArrayEquals(held.value, held.pin.segment().toArray(JAVA_BYTE));
      held.pin.close();
    }
  }

  private void checkAll(OffHeapCache cache) {
    Set<ByteBuffer> shown = new HashSet<>();
    cache.forEach(
        (key, value) -> {
          assertArrayEquals(expected(key), value);
          assertTrue(shown.add(ByteBuffer.wrap(key)));
        });
    cache.cleanUp();
    assertThat(cache.size()).isEqualTo(shown.size());
    for (ByteBuffer key : List.copyOf(model.keySet())) {
      if (!shown.contains(key)) {
        check(cache, key.array(), null);
      }
    }
  }
}
