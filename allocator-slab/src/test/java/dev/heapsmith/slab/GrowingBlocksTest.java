package dev.heapsmith.slab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A slot's slack stays resident, so only a block whose next growth will fit gets any. */
class GrowingBlocksTest {
  @AutoClose
  private final Heap heap = Heaps.create(HeapConfig.builder("growing").type("slab").build());

  @ParameterizedTest
  @CsvSource({"128, 132, 144", "64, 96, 144", "56, 112, 112"})
  void slackGoesNeitherToOneThatCreepsNorToOneThatDoubles(long from, long to, long usable) {
    assertThat(heap.sizeOf(heap.realloc(heap.malloc(from), to))).isEqualTo(usable);
  }
}
