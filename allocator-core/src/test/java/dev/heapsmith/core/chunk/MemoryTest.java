package dev.heapsmith.core.chunk;

import static dev.heapsmith.core.chunk.Reclaimable.Need.GROWTH;
import static dev.heapsmith.core.chunk.Reclaimable.Need.REUSE;
import static dev.heapsmith.core.chunk.Reclaimable.Need.SHORTAGE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapConfig;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The lowest layer by itself: the steps of a search, slack, and the purge delay. */
class MemoryTest {
  private static final long MIB = 1 << 20;

  private final Memory memory =
      new Memory(HeapConfig.builder("memory").maxSize(64 * MIB).build(), 16, false);
  private final List<Reclaimable.Need> needs = new ArrayList<>();

  @BeforeEach
  void listen() {
    memory.addLayer(needs::add);
  }

  @AfterEach
  void close() {
    memory.close();
    memory.releaseAll();
  }

  private HeldChunk fetch(long bytes) {
    try (Search search = memory.search(bytes, 16)) {
      while (!search.hasFetched()) {
        search.widen();
      }
      return memory.takeIdle(bytes, 16, false);
    }
  }

  @Test
  void aSearchReusesBeforeItGrows() {
    assertThat(fetch(40 * MIB).size()).isEqualTo(40 * MIB);
    assertThat(needs).containsExactly(REUSE, GROWTH);
  }

  @Test
  void aSearchReclaimsAllAndGrowsDesperateBeforeItRefuses() {
    fetch(40 * MIB);
    needs.clear();
    try (Search search = memory.search(40 * MIB, 16)) {
      search.widen();
      assertThat(needs).containsExactly(SHORTAGE);
      assertThat(search.isLastResort()).isTrue();
      assertThatThrownBy(search::widen).isInstanceOf(Refusal.class);
    }
  }

  @Test
  void aSearchExchangesAnIdleChunkThatIsTooSmall() {
    memory.retire(fetch(30 * MIB));
    assertThat(fetch(40 * MIB).size()).isEqualTo(memory.reservedBytes());
  }

  @Test
  void slackIsAHalfUnlessThatTakesMuchOfWhatTheLimitLeaves() {
    assertThat(memory.withSlackUnderLimit(MIB)).isEqualTo(3 * MIB / 2);
    assertThat(memory.withSlackUnderLimit(48 * MIB)).isEqualTo(49 * MIB);
    assertThat(memory.withSlackUnderLimit(64 * MIB)).isEqualTo(64 * MIB);
  }

  @Test
  void anIdleChunkStaysForAWholePurgeDelayWhicheverPartOfATickItBeganIn() {
    memory.retire(fetch(4 * MIB));
    memory.onTick();
    memory.onTick();
    assertThat(memory.reservedBytes()).isEqualTo(4 * MIB);
    memory.onTick();
    assertThat(memory.reservedBytes()).isZero();
  }
}
