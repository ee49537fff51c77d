package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.primitives.Longs;
import dev.heapsmith.testkit.Concurrently;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

class RemovalListenerTest {
  @Test
  void itHearsEachCause() {
    AtomicLong now = new AtomicLong();
    List<String> heard = new CopyOnWriteArrayList<>();
    RemovalListener listener =
        (key, value, cause) ->
            heard.add(Codec.LONG.decode(key) + " " + Codec.STRING.decode(value) + " " + cause);
    try (OffHeapCache cache =
        Caches.of("slab", MIB)
            .clock(() -> Instant.ofEpochMilli(now.get()))
            .removalListener(listener)
            .build()) {
      TypedCache<Long, String> names = cache.typed("names", Codec.LONG, Codec.STRING);
      names.put(1L, "a");
      names.put(1L, "b");
      names.remove(1L);
      names.put(2L, "c", Duration.ofMillis(1));
      names.put(3L, "d");
      now.set(1);
      cache.cleanUp();
      cache.clear();
      names.put(4L, "e");
    }
    assertThat(heard)
        .containsExactlyInAnyOrder("1 a REPLACED", "1 b EXPLICIT", "2 c EXPIRED", "3 d EXPLICIT");
  }

  @Test
  void theStatisticsAgreeWithItThoughTimePassesWithinEachCall() {
    AtomicLong now = new AtomicLong();
    Multiset<RemovalCause> heard = ConcurrentHashMultiset.create();
    RandomGenerator random = new SplittableRandom(1);
    try (OffHeapCache cache =
        Caches.of("slab", 64 * Caches.KIB)
            .clock(() -> Instant.ofEpochMilli(now.incrementAndGet()))
            .removalListener((_, _, cause) -> heard.add(cause))
            .build()) {
      for (int i = 0; i < 20_000; i++) {
        Duration lifetime = Duration.ofMillis(random.nextInt(500));
        cache.put(Caches.key(random.nextInt(100)), new byte[2000], lifetime);
      }
      now.addAndGet(500);
      cache.cleanUp();
      assertThat(cache.stats().expiries())
          .isPositive()
          .isEqualTo(heard.count(RemovalCause.EXPIRED));
      assertThat(cache.stats().evictions()).isPositive().isEqualTo(heard.count(RemovalCause.SIZE));
    }
  }

  @Test
  void itHearsOfEachEntryOnceAndMayWaitForAThreadThatUsesTheCache() {
    Set<Long> heard = ConcurrentHashMap.newKeySet();
    AtomicLong calls = new AtomicLong();
    AtomicReference<OffHeapCache> opened = new AtomicReference<>();
    AtomicBoolean isWaiting = new AtomicBoolean();
    RemovalListener listener =
        (_, value, _) -> {
          heard.add(Longs.fromByteArray(value));
          if (calls.incrementAndGet() % 500 == 0 && isWaiting.compareAndSet(false, true)) {
            Concurrently.run(
                1, _ -> opened.get().setMaxSize(calls.get() % 1000 < 500 ? MIB : 2 * MIB));
            isWaiting.set(false);
          }
        };
    try (OffHeapCache cache = Caches.of("slab", 2 * MIB).removalListener(listener).build()) {
      opened.set(cache);
      Concurrently.run(
          4,
          thread -> {
            RandomGenerator random = new SplittableRandom(thread);
            for (long id = thread; id < 40_000; id += 4) {
              cache.put(
                  key(random.nextInt(10_000)),
                  Arrays.copyOf(key(id), 8 + random.nextInt(id % 1000 == 0 ? 300_000 : 500)));
              cache.remove(key(random.nextInt(100_000)));
            }
          });
      cache.cleanUp();
      assertThat(cache.stats().evictions()).isPositive();
      assertThat(calls.get()).isEqualTo(heard.size()).isEqualTo(40_000 - cache.size());
    }
  }
}
