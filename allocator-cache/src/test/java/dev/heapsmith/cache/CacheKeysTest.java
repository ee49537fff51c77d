package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cache's own configuration keys. */
class CacheKeysTest {
  @TempDir Path folder;

  private HeapConfig config(String key, String value) {
    return HeapConfig.load(
        "c",
        Map.of(
            "heapsmith.c.max-size",
            "1m",
            "heapsmith.c.file",
            folder.resolve("cache").toString(),
            "heapsmith.c." + key,
            value));
  }

  @Test
  void theFileComesBackUnderTheSameVersionOnly() {
    try (OffHeapCache cache = OffHeapCache.builder(config("version", "1")).build()) {
      cache.put(key(1), key(2));
      cache.setMaxSize(1 << 19);
    }
    try (OffHeapCache cache = OffHeapCache.builder(config("version", "1")).build()) {
      assertThat(cache.get(key(1))).isEqualTo(key(2));
    }
    try (OffHeapCache cache = OffHeapCache.builder(config("version", "1")).version("2").build()) {
      assertThat(cache.size()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"expireAfterWrite", "expireAfterAccess"})
  void aLifetimeIsAKey(String key) {
    try (OffHeapCache cache =
        OffHeapCache.builder(config(key, "2d")).clock(InstantSource.fixed(Instant.EPOCH)).build()) {
      cache.put(key(1), key(2));
      assertThat(cache.lifetimeLeft(key(1))).contains(Duration.ofDays(2));
    }
  }

  @Test
  void aLockTimeoutWaitsForTheFile() throws Exception {
    OffHeapCache first = OffHeapCache.builder(config("version", "1")).build();
    FutureTask<OffHeapCache> second =
        new FutureTask<>(OffHeapCache.builder(config("lock-timeout", "1min"))::build);
    Thread waiter = Thread.ofPlatform().start(second);
    Concurrently.await("it waits", () -> waiter.getState() == Thread.State.TIMED_WAITING);
    first.close();
    second.get().close();
  }

  @Test
  void aBadValueSaysWhereItCameFrom() {
    assertThatThrownBy(() -> config("expire-after-write", "soon"))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContainingAll("soon", "heapsmith.c.expire-after-write");
  }

  @Test
  void aPlainHeapRefusesAFile() {
    assertThatThrownBy(() -> Heaps.create(config("version", "1")))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("OffHeapCache");
  }
}
