package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.value;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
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

/**
 * One seed of the cache's model: random settings and calls, against a map of the latest puts. What
 * each call costs is checked by the counters, and never by a clock.
 */
@SuppressWarnings({
  "ArrayRecordComponent",
  "ByteBufferBackingArray"
}) // No record is compared, and keys wrap arrays.
final class CacheRun {
  private static final int STEPS = 6000;
  private static final int SMALLEST_LIMIT = 32 * KIB;
  private static final int KEYS = 20_000;

  /** Far more puts than can go by while another thread lowers a limit, however it is scheduled. */
  private static final long MOST_PUTS_PER_CHANGE = 3_000_000;

  private static final MemorySegment BYTES = MemorySegment.ofArray(value(0, 17 * MIB));

  private record Put(MemorySegment value, long deadline) {}

  private record Held(Pin pin, MemorySegment value) {}

  private final RandomGenerator random;
  private final Path file;
  private final AtomicLong now = new AtomicLong(1_000_000);
  private final Map<ByteBuffer, Put> model = new HashMap<>();
  private final Deque<Held> pins = new ArrayDeque<>();
  private final long highestLimit;
  private final HeapConfig.Builder config = HeapConfig.builder("model");
  private final boolean isInFile;
  private final boolean isDebug;
  private OffHeapCache cache;

  /** No entry in the cache is larger. */
  private long largest;

  /** The sizes of the next values are at most this. */
  private long usualSize;

  private int mostPins;

  CacheRun(long seed, Path folder) {
    random = new SplittableRandom(seed);
    file = folder.resolve("cache-" + seed);
    highestLimit = between(SMALLEST_LIMIT, 16 * MIB);
    isInFile = random.nextInt(3) == 0;
    isDebug = !isInFile && random.nextInt(10) == 0;
    long limit = isInFile ? highestLimit : between(SMALLEST_LIMIT, highestLimit);
    config.type(List.of("slab", "slab", "tlsf", "freelist").get(random.nextInt(4))).maxSize(limit);
    config.minSize(random.nextInt(4) == 0 ? limit >> random.nextInt(4) : 0);
    if (random.nextInt(4) == 0) {
      config.chunkSize(Math.max(16 * KIB, limit >> random.nextInt(6)));
    }
    if (isDebug) {
      config.option("debug", true).option("debug-stack-depth", 0);
    }
  }

  /** Returns a number of which each order of magnitude is as likely. */
  private long between(long least, long most) {
    return Math.clamp(
        (long) (least * Math.pow((double) most / least, random.nextDouble())), least, most);
  }

  @Override
  public String toString() {
    return config.build() + (isInFile ? " in a file" : "");
  }

  void execute() throws IOException {
    OffHeapCache.Builder builder =
        OffHeapCache.builder(config.build()).clock(() -> Instant.ofEpochMilli(now.get()));
    try (OffHeapCache opened = (isInFile ? builder.file(file) : builder).build()) {
      cache = opened;
      for (int step = 0; step < STEPS; step++) {
        if (step % 1500 == 0) {
          usualSize = between(8, Math.max(8, highestLimit / 100));
          mostPins = List.of(0, 0, 2, 100).get(random.nextInt(4));
          unpinAllBut(0);
          fill();
        }
        takeStep();
      }
      assertThat(cache.heap().stats().peakReservedBytes()).isLessThanOrEqualTo(highestLimit);
      unpinAllBut(0);
      checkAll();
      cache.clear();
      cache.heap().verify();
      assertThat(cache.heap().stats().liveBlocks()).as("the index's one block").isOne();
    } finally {
      Files.deleteIfExists(file);
    }
  }

  private void takeStep() {
    int number = random.nextInt(random.nextBoolean() ? KEYS : 50);
    byte[] key = value(number, number == 0 ? 0 : 4 + number % 37);
    int draw = random.nextInt(3000);
    if (draw < 10) {
      put(
          key,
          draw < 2
              ? largestEntry(limit()) - key.length
              : between(1, largestEntry(limit()) - key.length));
    } else if (draw < 1500) {
      put(key, Math.min(random.nextLong(usualSize), largestEntry(limit()) - key.length));
    } else if (draw < 2500) {
      check(key, cache.get(key));
    } else if (draw < 2700) {
      boolean isLive = expected(key) != null;
      assertThat(cache.remove(key)).matches(was -> was == isLive || (isLive && evictions() > 0));
      model.remove(ByteBuffer.wrap(key));
    } else if (draw < 2992) {
      pin(key);
      now.incrementAndGet();
    } else if (draw < 2994) {
      checkAll();
    } else if (draw < 2997) {
      changeLimit(between(SMALLEST_LIMIT, highestLimit));
    } else if (draw < 2999) {
      changeLimitUnderLoad(between(SMALLEST_LIMIT, highestLimit));
    } else {
      cache.clear();
      model.clear();
    }
  }

  private long limit() {
    return cache.heap().config().maxSize();
  }

  private long evictions() {
    return cache.stats().evictions();
  }

  private static long largestEntry(long limit) {
    return limit - limit / 8 - 16 * KIB;
  }

  /** Returns what a call may evict beyond its own needs: a chunk for the index, and a batch. */
  private static long constant(long limit) {
    return Math.max(limit / 16, 4 * KIB) + limit / 128 + 12 * KIB;
  }

  /** Fills the cache with entries that the model does not follow, whose keys have 41 bytes. */
  private void fill() {
    long size = Math.min(Math.max(usualSize, limit() / 20_000), largestEntry(limit()) - 41);
    largest = Math.max(largest, size + 41);
    for (long bytes = 0; bytes < limit(); bytes += size / 2 + 64) {
      putUnfollowed(random, random.nextLong(size));
    }
  }

  private void putUnfollowed(RandomGenerator own, long size) {
    cache.put(MemorySegment.ofArray(value(own.nextLong(), 41)), BYTES.asSlice(0, size));
  }

  private void put(byte[] key, long size) {
    MemorySegment value = BYTES.asSlice(random.nextInt(MIB), size);
    long lifetime = random.nextInt(4) == 0 ? random.nextInt(300) : Long.MAX_VALUE / 2;
    HeapStats before = cache.heap().stats();
    CacheStats counted = cache.stats();
    try {
      if (lifetime < 300) {
        cache.put(MemorySegment.ofArray(key), value, Duration.ofMillis(lifetime));
      } else {
        cache.put(MemorySegment.ofArray(key), value);
      }
    } catch (HeapExhaustedException refused) {
      if (pins.isEmpty()) {
        throw new AssertionError(
            "a put of " + size + " bytes is refused with no pin open", refused);
      }
      if (before.reservedBytes() <= limit()) {
        assertEquals(counted.evictions(), evictions(), "a refused put has evicted");
      }
      return;
    }
    HeapStats after = cache.heap().stats();
    // Above its limit, or with entries expiring, the timer takes entries out as well.
    if (before.reservedBytes() <= limit()
        && cache.stats().expiries() == counted.expiries()
        && !isDebug) {
      // An entry goes whole: the key's former one, the last that the policy chose, and one at each
      // end of the span.
      long bound = 2 * size + constant(limit()) + 4 * largest;
      assertThat(before.usedBytes() + size - after.usedBytes())
          .as("bytes evicted by a put of %s", size)
          .isLessThanOrEqualTo(bound);
      assertThat(after.movedBytes() - before.movedBytes())
          .as("bytes moved by a put of %s", size)
          .isLessThanOrEqualTo(bound);
    }
    largest = Math.max(largest, size + key.length);
    model.put(ByteBuffer.wrap(key), new Put(value, now.get() + lifetime));
    if (before.reservedBytes() <= limit()) {
      assertSameBytes(expected(key), cache.get(key));
    }
  }

  private void setLimit(long limit) {
    cache
        .heap()
        .reconfigure(change -> change.minSize(Math.min(limit, cache.heap().config().minSize())));
    cache.setMaxSize(limit);
  }

  private void changeLimit(long limit) {
    cache.cleanUp();
    long used = cache.heap().stats().usedBytes();
    boolean isPinned = !pins.isEmpty();
    setLimit(limit);
    if (isPinned) {
      unpinAllBut(0);
      Concurrently.await(
          "the limit is met once the pins have closed",
          () -> cache.heap().stats().reservedBytes() <= limit);
      // That may have been the timer, and this waits until it has finished.
      cache.setMaxSize(limit);
    } else if (!isDebug) {
      assertThat(cache.heap().stats().usedBytes())
          .as("bytes left of %s under a limit of %s", used, limit)
          .isGreaterThanOrEqualTo(Math.min(used, limit) * 3 / 4 - constant(limit) - 4 * largest);
    }
    assertThat(cache.heap().stats().reservedBytes())
        .as("bytes held after a change of the limit")
        .isLessThanOrEqualTo(limit);
  }

  private void changeLimitUnderLoad(long limit) {
    unpinAllBut(0);
    long most = largestEntry(Math.min(limit, limit())) - 41;
    long usual = Math.min(usualSize, most);
    int oneLargeIn = random.nextBoolean() ? 20 : Integer.MAX_VALUE;
    largest = Math.max(largest, 41 + (oneLargeIn == 20 ? most : usual));
    AtomicLong putsLeft = new AtomicLong(MOST_PUTS_PER_CHANGE);
    long seed = random.nextLong();
    Concurrently.run(
        2 + random.nextInt(8),
        thread -> {
          RandomGenerator own = new SplittableRandom(seed + thread);
          if (thread == 0) {
            try {
              assertThrows(HeapConfigException.class, () -> cache.setMaxSize(KIB));
              setLimit(limit);
              assertThat(cache.heap().stats().reservedBytes())
                  .as("bytes held after a change under load")
                  .isLessThanOrEqualTo(limit);
            } finally {
              assertThat(putsLeft.getAndSet(0))
                  .as("the change has ended while puts went on")
                  .isPositive();
            }
          }
          for (int put = 0; putsLeft.decrementAndGet() > 0 || put < 50; put++) {
            assertNotEquals(KIB, limit(), "a refused limit is seen");
            putUnfollowed(own, own.nextLong(own.nextInt(oneLargeIn) == 0 ? most : usual));
          }
        });
  }

  private MemorySegment expected(byte[] key) {
    Put put = model.get(ByteBuffer.wrap(key));
    return put == null || put.deadline <= now.get() ? null : put.value;
  }

  private static void assertSameBytes(MemorySegment expected, byte[] found) {
    assertTrue(
        (expected == null || found == null)
            ? ((expected == null) == (found == null))
            : expected.mismatch(MemorySegment.ofArray(found)) < 0,
        "a value is not the latest put");
  }

  private void check(byte[] key, byte[] found) {
    if (found == null && evictions() > 0) {
      model.remove(ByteBuffer.wrap(key));
    }
    assertSameBytes(expected(key), found);
  }

  private void pin(byte[] key) {
    Pin pin = cache.pin(key);
    check(key, pin == null ? null : pin.segment().toArray(JAVA_BYTE));
    if (pin != null) {
      pins.add(new Held(pin, expected(key)));
    }
    unpinAllBut(mostPins);
  }

  private void unpinAllBut(int count) {
    while (pins.size() > count) {
      Held held = pins.remove();
      assertSameBytes(held.value, held.pin.segment().toArray(JAVA_BYTE));
      held.pin.close();
    }
  }

  private void checkAll() {
    Set<ByteBuffer> shown = new HashSet<>();
    largest = 0;
    cache.forEach(
        (key, value) -> {
          assertSameBytes(key.length == 41 ? BYTES.asSlice(0, value.length) : expected(key), value);
          assertTrue(shown.add(ByteBuffer.wrap(key)));
          largest = Math.max(largest, key.length + value.length);
        });
    cache.cleanUp();
    assertThat(cache.size()).isEqualTo(shown.size());
    List.copyOf(model.keySet()).stream()
        .filter(key -> !shown.contains(key))
        .forEach(key -> check(key.array(), null));
  }
}
