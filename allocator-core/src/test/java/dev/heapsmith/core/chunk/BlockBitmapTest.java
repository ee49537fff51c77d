package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import org.junit.jupiter.api.Test;

class BlockBitmapTest {
  private static final long START = 0x7000_0010L;
  private static final long END = START + (5 << 20);

  @Test
  void agreesWithASortedMap() {
    BlockBitmap ledger = ChunkMapTest.chunkAt(START, END - START);
    NavigableMap<Long, Long> sizes = new TreeMap<>();
    RandomGenerator random = new SplittableRandom(1);
    for (int step = 0; step < 50_000; step++) {
      long address = START + 16 * random.nextLong((END - START) / 16);
      Map.Entry<Long, Long> below = sizes.floorEntry(address);
      boolean inside = below != null && address < below.getKey() + below.getValue();
      long gap = inside ? 0 : Objects.requireNonNullElse(sizes.higherKey(address), END) - address;
      assertThat(ledger.gapAt(address)).isEqualTo(gap);
      assertThat(ledger.startsAt(address)).isEqualTo(sizes.containsKey(address));
      long after = below == null ? START : below.getKey() + below.getValue();
      long room = Objects.requireNonNullElse(sizes.ceilingKey(after), END) - after;
      for (long asked : new long[] {16, 1024, Math.max(16, room), room + 16}) {
        assertThat(ledger.isFree(after, asked)).isEqualTo(asked <= room);
        assertThat(ledger.isFree(address, asked)).isEqualTo(asked <= gap);
      }
      if (inside) {
        assertThat(ledger.sizeAt(below.getKey())).isEqualTo(below.getValue());
        ledger.remove(below.getKey(), sizes.remove(below.getKey()));
      } else {
        long size = Math.min(gap, 16 + 16 * random.nextLong(1L << random.nextInt(15)));
        ledger.add(address, size);
        sizes.put(address, size);
      }
    }
  }
}
