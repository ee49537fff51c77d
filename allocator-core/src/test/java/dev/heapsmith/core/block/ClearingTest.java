package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.core.chunk.ChunkMapTest;
import dev.heapsmith.core.chunk.HeldChunk;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ClearingTest {
  private static HeldChunk chunk(long start, long... offsetsAndSizes) {
    HeldChunk chunk = ChunkMapTest.chunkAt(start, 1024);
    for (int i = 0; i < offsetsAndSizes.length; i += 2) {
      chunk.add(start + offsetsAndSizes[i], offsetsAndSizes[i + 1]);
    }
    return chunk;
  }

  private static List<Span> cheapest(long bytes, boolean toMove, HeldChunk... chunks) {
    Clearing clearing =
        toMove ? Clearing.byMoving(bytes, 16, Set.of()) : Clearing.byEvicting(bytes, 16);
    List.of(chunks).forEach(chunk -> clearing.scan(chunk, chunk.start(), true));
    return clearing.cheapest(bytes);
  }

  @Test
  void choosesTheStretchWithTheFewestLiveBytes() {
    assertThat(cheapest(512, false, chunk(4096, 0, 512, 768, 16)))
        .containsExactly(new Span(4096 + 512, 4096 + 1024));
  }

  @Test
  void prefersManySmallBlocksToOneLargeOneIfTheyAreToMove() {
    HeldChunk chunk = chunk(4096, 0, 400, 512, 128, 640, 128, 768, 128, 896, 128);
    assertThat(cheapest(512, false, chunk)).containsExactly(new Span(4096, 4096 + 512));
    assertThat(cheapest(512, true, chunk).getFirst().start()).isGreaterThanOrEqualTo(4096 + 400);
  }

  @Test
  void choosesTheEmptiestNeighboursForABlockThatFitsInNone() {
    assertThat(cheapest(2048, false, chunk(4096, 0, 32), chunk(8192, 0, 512), chunk(16_384, 0, 16)))
        .containsExactly(new Span(8192, 8192 + 1024), new Span(16_384, 16_384 + 1024));
  }
}
