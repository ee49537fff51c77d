package dev.heapsmith.cache;

import static dev.heapsmith.cache.Caches.KIB;
import static dev.heapsmith.cache.Caches.MIB;
import static dev.heapsmith.cache.Caches.key;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ViewsTest {
  @Test
  void namedViewsKeepApartAndOutlastARestart(@TempDir Path folder) {
    for (int run = 0; run < 2; run++) {
      try (OffHeapCache cache = Caches.of("slab", MIB).file(folder.resolve("views")).build()) {
        TypedCache<Long, String> users = cache.typed("users", Codec.LONG, Codec.STRING);
        TypedCache<Long, Long> prices = cache.typed("prices", Codec.LONG, Codec.LONG);
        if (run == 0) {
          users.put(7L, "seven");
          prices.put(7L, 700L);
          cache.put(key(7), key(0));
        }
        assertThat(users.asMap()).isEqualTo(Map.of(7L, "seven"));
        assertThat(prices.asMap()).isEqualTo(Map.of(7L, 700L));
        assertThat(cache.typed(Codec.LONG, Codec.LONG).asMap()).isEqualTo(Map.of(7L, 0L));
        if (run == 1) {
          users.clear();
          assertThat(
                  List.of(users.containsKey(7L), prices.containsKey(7L), cache.containsKey(key(7))))
              .containsExactly(false, true, true);
        }
      }
    }
  }

  @Test
  void forEachKeyCopiesNoValue() {
    try (OffHeapCache cache = Caches.of("slab", 64 * MIB).build()) {
      LongStream.range(0, 500).forEach(number -> cache.put(key(number), new byte[100 * KIB]));
      com.sun.management.ThreadMXBean threads =
          (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
      List<byte[]> keys = new ArrayList<>();
      long before = threads.getCurrentThreadAllocatedBytes();
      cache.forEachKey(keys::add);
      assertThat(threads.getCurrentThreadAllocatedBytes() - before).isLessThan(5 * MIB);
      assertThat(keys).hasSize(500);
    }
  }
}
