package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.core.chunk.ChunkMapTest;
import dev.heapsmith.core.chunk.HeldChunk;
import java.util.List;
import org.junit.jupiter.api.Test;

class ClearingTest {
  private static HeldChunk chunk(long start, long... offsetsAndSizes) {
    HeldChunk chunk = ChunkMapTest.chunkAt(start, 1024);
    for (int i = 0; i < offsetsAndSizes.length; i += 2) {
      chunk.add(start + offsetsAndSizes[i], offsetsAndSizes[i + 1]);
    }
    return chunk;
  }

  @Test
  void choosesTheStretchWithTheFewestLiveBytes() {
    List<HeldChunk> chunks = List.of(chunk(4096, 0, 512, 768, 16));
    assertThat(new Clearing(512, 16).cheapestOf(chunks, 0))
        .containsExactly(4096 + 512, 4096 + 1024);
  }

  @Test
  void choosesTheEmptiestChunksForABlockThatFitsInNone() {
    List<HeldChunk> chunks = List.of(chunk(4096, 0, 32), chunk(8192, 0, 512), chunk(16_384, 0, 16));
    assertThat(new Clearing(2048, 16).cheapestOf(chunks, 0))
        .containsExactly(16_384, 16_384 + 1024, 4096, 4096 + 1024);
  }
}
