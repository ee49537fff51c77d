package dev.heapsmith.debug;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class HeapMapTest {
  @Test
  void aMillionBlocksMakeASmallPageAndTheNameStaysText() {
    try (Heap heap = Heaps.create(HeapConfig.builder("<script>").build())) {
      long[] blocks = LongStream.range(0, 1_200_000).map(i -> heap.malloc(16)).toArray();
      IntStream.range(0, blocks.length)
          .filter(i -> i / 100 % 6 == 0)
          .forEach(i -> heap.free(blocks[i]));
      assertThat(HeapMap.of(heap).toHtml())
          .hasSizeLessThan(100_000)
          .contains("1,000,000 live blocks", "&lt;script&gt;")
          .doesNotContain("<script>");
    }
  }
}
