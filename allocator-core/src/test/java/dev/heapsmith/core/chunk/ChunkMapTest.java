package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.core.source.SystemSource;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

public class ChunkMapTest {
  /** Returns records for addresses that nothing may touch. */
  @SuppressWarnings("restricted")
  public static HeldChunk chunkAt(long address, long size) {
    MemorySegment memory = MemorySegment.ofAddress(address).reinterpret(size);
    return new HeldChunk(
        new Acquisition(SystemSource.INSTANCE, memory, memory, false, null), false, true);
  }

  @Test
  void agreesWithASortedMap() {
    ChunkMap map = new ChunkMap();
    NavigableMap<Long, HeldChunk> model = new TreeMap<>();
    RandomGenerator random = new SplittableRandom(1);
    int found = 0;
    for (int step = 0; step < 20_000; step++) {
      long address = 16 * random.nextLong(1, 1 << 22);
      Map.Entry<Long, HeldChunk> below = model.floorEntry(address);
      HeldChunk holder =
          below != null && below.getValue().contains(address) ? below.getValue() : null;
      assertThat(map.find(address)).isSameAs(holder);
      if (holder != null) {
        map.remove(model.remove(holder.start()));
        found++;
      } else {
        long size =
            Math.min(
                16L << random.nextInt(17),
                Objects.requireNonNullElse(model.higherKey(address), Long.MAX_VALUE) - address);
        model.put(address, chunkAt(address, size));
        assertThat(map.add(model.get(address))).isTrue();
        assertThat(map.add(chunkAt(address + size - 16, 32))).as("one that overlaps").isFalse();
      }
    }
    assertThat(found).isGreaterThan(1000);
  }
}
