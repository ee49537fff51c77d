package dev.heapsmith.core.chunk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Which chunk a block gets: a new one, or an idle one. */
class ChunkSizingTest {
  private static final long KIB = 1024;
  private static final long MIB = 1024 * KIB;
  private static final HeapConfig DEFAULTS = HeapConfig.builder("sizing").build();

  private static ChunkRequest request(long reserved, long block) {
    return ChunkRequest.of(
        new ChunkSizes(DEFAULTS, Long.MAX_VALUE, false), reserved, block, 16, 16);
  }

  @Test
  void chunksGrowWithTheHeapUpToAHugePage() {
    assertThat(Stream.of(0L, 16 * MIB, 4096 * MIB).map(reserved -> request(reserved, 100).wanted()))
        .containsExactly(64 * KIB, 512 * KIB, 2 * MIB);
  }

  @Test
  void aChunkHoldsAWholeNumberOfMiddlingBlocksOrOneLargeOne() {
    assertThat(request(100 * MIB, 300_000).wanted()).isEqualTo(10 * 300_000);
    assertThat(request(1000 * MIB, 300_000).wanted()).isEqualTo(16 * 300_000);
    assertThat(request(100 * MIB, 3 * MIB).wanted()).isEqualTo(3 * MIB);
    assertThat(request(100 * MIB, 3 * MIB).large()).isTrue();
  }

  @Test
  void onlySmallBlocksInABigHeapGetHugePages() {
    assertThat(request(100 * MIB, 4096).huge()).isTrue();
    assertThat(request(100 * MIB, 4112).huge()).isFalse();
    assertThat(request(10 * MIB, 4096).huge()).isFalse();
  }

  @Test
  void aRequestIsCutToTheRoomButNeverBelowItsBlock() {
    assertThat(request(0, 1024).cutTo(5000)).isEqualTo(4992);
    assertThat(request(0, 1024).cutTo(500)).isEqualTo(1024);
  }

  @Test
  void anIdleChunkMustFitMoreCloselyNearTheLimit() {
    HeldChunk chunk = ChunkMapTest.chunkAt(1 << 20, MIB);
    assertThat(Stream.of(Fit.values()).filter(fit -> fit.allows(chunk, 600 * KIB)))
        .containsExactly(Fit.ANY, Fit.LOOSE);
    assertThat(Fit.TIGHT.allows(chunk, 500 * KIB)).isTrue();
  }

  @Test
  void aSmallBlockDoesNotPinAChunkThatWasSizedForFarLargerOnes() {
    HeldChunk chunk = ChunkMapTest.chunkAt(1 << 20, 32 * MIB);
    assertThat(Stream.of(Fit.values()).filter(fit -> fit.allows(chunk, 100)))
        .containsExactly(Fit.ANY);
  }
}
