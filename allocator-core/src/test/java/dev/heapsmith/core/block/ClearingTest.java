package dev.heapsmith.core.block;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.core.chunk.ChunkMapTest;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.source.RegionSource;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ClearingTest {
  private static HeldChunk chunk(long start, long... offsetsAndSizes) {
    HeldChunk chunk = ChunkMapTest.chunkAt(start, 1024);
    for (int i = 0; i < offsetsAndSizes.length; i += 2) {
      chunk.add(start + offsetsAndSizes[i], offsetsAndSizes[i + 1]);
    }
    return chunk;
  }

  private final NavigableSet<Long> stuck = new TreeSet<>();

  private Clearing scanned(long bytes, boolean toMove, HeldChunk... chunks) {
    Clearing clearing =
        new Clearing(
            bytes,
            16,
            toMove ? Clearing.Means.MOVING : Clearing.Means.EVICTING,
            stuck,
            Clearing.firstReach(bytes));
    List.of(chunks).forEach(chunk -> clearing.scan(chunk, chunk.start()));
    return clearing;
  }

  private List<Span> cheapest(long bytes, boolean toMove, HeldChunk... chunks) {
    return scanned(bytes, toMove, chunks).cheapest(bytes, null, 0);
  }

  @Test
  void choosesNoRoomThatHoldsAStuckBlock() {
    HeldChunk chunk = chunk(4096, 0, 512, 768, 16);
    stuck.add(4096L + 768);
    assertThat(cheapest(512, false, chunk)).containsExactly(new Span(4096, 4096 + 512));
    assertThat(cheapest(800, false, chunk)).isNull();
  }

  @Test
  void aRegionGetsBackChunksThatLeaveItOneFreeStretch() {
    RegionSource region = new RegionSource(Arena.ofAuto().allocate(8192, 16));
    long start = region.acquire(1024, 16).address();
    LongStream.of(2048, 3072, 7168).forEach(offset -> region.acquireAt(start + offset, 1024));
    Clearing clearing =
        scanned(
            4096,
            false,
            chunk(start, 0, 16),
            chunk(start + 2048, 0, 16),
            chunk(start + 3072, 0, 512),
            chunk(start + 7168, 0, 256));
    assertThat(clearing.cheapest(0, region, start + 8192))
        .containsExactly(new Span(start + 7168, start + 8192));
    assertThat(clearing.cheapest(0, region, start + 7168))
        .containsExactly(new Span(start + 3072, start + 4096));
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
