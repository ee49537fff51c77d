package dev.heapsmith.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Core believes no answer of a strategy's that would hurt a live block. */
class CheckedPlacementTest {
  /** Hands out rising addresses, and then whatever it is told to. */
  private static final class Liar implements Placement {
    long next;
    long lie;

    @Override
    public void give(Chunk chunk, long address, long size) {
      next = address;
    }

    @Override
    public long take(long size, long alignment) {
      long address = lie != 0 ? lie : next;
      next += next == 0 ? 0 : size;
      return address;
    }

    @Override
    public void claim(Chunk chunk, long address, long size) {}

    @Override
    public long largestFree() {
      return 0;
    }

    @Override
    public long freeBlocks() {
      return 0;
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 16, 48, 72, -16, 1L << 40})
  void anOccupiedMisalignedOrForeignAddressIsRefused(long offset) {
    Deque<Liar> made = new ArrayDeque<>();
    try (Heap heap =
        new PlacedHeap(
            HeapConfig.builder("lied-to").build(),
            (config, chunkAt) -> {
              made.push(new Liar());
              return made.peek();
            })) {
      long block = heap.malloc(64);
      made.peek().lie = block + offset;
      assertThatThrownBy(() -> heap.malloc(64)).isInstanceOf(HeapCorruptedException.class);
      assertThat(heap.malloc(64)).as("after a rebuild").isEqualTo(block + 64);
      assertThatThrownBy(heap::verify).hasMessageContaining("the strategy chose");
    }
  }
}
