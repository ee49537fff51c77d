package dev.heapsmith.cli.trace;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

class LongMapTest {
  @Test
  void agreesWithAHashMap() {
    LongMap map = new LongMap();
    Map<Long, Long> model = new HashMap<>();
    RandomGenerator random = new SplittableRandom(1);
    for (long step = 0; step < 50_000; step++) {
      long key = random.nextLong(-300, 300) << (random.nextInt(3) * 20);
      assertThat(map.get(key)).isEqualTo(model.getOrDefault(key, LongMap.ABSENT));
      if (random.nextBoolean()) {
        map.put(key, step);
        model.put(key, step);
      } else {
        assertThat(map.remove(key))
            .isEqualTo(Objects.requireNonNullElse(model.remove(key), LongMap.ABSENT));
      }
      assertThat(map.size()).isEqualTo(model.size());
    }
  }
}
