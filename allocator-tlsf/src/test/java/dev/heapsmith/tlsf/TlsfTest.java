package dev.heapsmith.tlsf;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.tagged.SizeBands;
import java.util.StringJoiner;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TlsfTest {
  @AutoClose
  private final Heap heap =
      Heaps.create(HeapConfig.builder("tlsf").type("tlsf").chunkSize(8192).build());

  private String layout() {
    heap.verify();
    StringJoiner blocks = new StringJoiner(" ");
    heap.walk((address, size, used) -> blocks.add(used ? "" + size : "[" + size + "]"));
    return blocks.toString();
  }

  @Test
  void aFreedBlockMergesAtOnce() {
    long[] blocks = LongStream.of(100, 200, 300, 400).map(heap::malloc).toArray();
    heap.free(blocks[0]);
    heap.free(blocks[2]);
    assertThat(layout()).isEqualTo("[112] 208 [304] 400 [7168]");
    heap.free(blocks[1]);
    assertThat(layout()).isEqualTo("[624] 400 [7168]");
  }

  @Test
  void reallocationStaysInPlaceWhileTheNeighbourAllows() {
    long[] blocks = LongStream.of(64, 64, 64).map(heap::malloc).toArray();
    heap.free(blocks[1]);
    assertThat(heap.realloc(blocks[0], 128)).isEqualTo(blocks[0]);
    assertThat(layout()).isEqualTo("128 64 [8000]");
    assertThat(heap.realloc(blocks[0], 129)).isNotEqualTo(blocks[0]);
    assertThat(layout()).isEqualTo("[128] 64 144 [7856]");
  }

  @Test
  void theGapBeforeAnAlignedBlockIsUsedAgain() {
    heap.malloc(16);
    heap.malloc(16, 4096);
    assertThat(layout()).isEqualTo("16 [4080] 16 [4080]");
    heap.malloc(4080);
    heap.malloc(4080);
    assertThat(layout()).isEqualTo("16 4080 16 4080");
  }

  @Test
  void listsRiseWithSizeAndSpanAThirtySecondAtMost() {
    long lowestOfList = 16;
    for (long size = 32; size < 1 << 22; size += 16) {
      int step = SizeBands.of(size) - SizeBands.of(size - 16);
      lowestOfList = step == 1 ? size : lowestOfList;
      assertThat(step == 1 || (step == 0 && size - lowestOfList < lowestOfList / 32)).isTrue();
    }
  }
}
