package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.block.Ranges;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.front.ChunkStore;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.freelist.FreeListProvider;
import java.lang.foreign.Arena;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.random.RandomGenerator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Pages with their marks in the tables, and in an array; and the map that finds them. */
@ParameterizedClass
@ValueSource(booleans = {true, false})
class SlotPageTest {
  private static final long STRIDE = 24;
  private static final int SLOTS = 512;

  private final Ranges ranges;
  private final HeldChunk chunk;
  private final SlotPage page;

  SlotPageTest(boolean flat) {
    HeapConfig.Builder config = HeapConfig.builder("page").chunkSize(4 << 20);
    ranges =
        Ranges.create(
            flat
                ? config.build()
                : config.source(MemorySources.of(Arena.ofAuto().allocate(4 << 20, 4096))).build(),
            FreeListProvider::bestFit,
            16,
            0);
    long start = ranges.take(4 << 20, 4096);
    chunk = ranges.space.chunks.find(start);
    page = new SlotPage(chunk, start, STRIDE * SLOTS, 1, STRIDE, STRIDE);
    assertThat(page.isFlat()).isEqualTo(flat && Tables.AVAILABLE);
  }

  @AfterEach
  void close() {
    new ChunkStore(ranges, ranges).close();
  }

  private long takeLive() {
    long address = page.takeSlot();
    page.setMark(address, Marks.live(address));
    return address;
  }

  @Test
  void theLowestFreeSlotComesFirstAndOnlyItsStartIsLive() {
    BitSet live = new BitSet();
    RandomGenerator random = new SplittableRandom(1);
    for (int step = 0; step < 5000; step++) {
      int slot = random.nextInt(SLOTS);
      if (live.get(slot)) {
        page.setMark(page.addressOf(slot), Marks.FREE);
        page.giveSlot(slot);
        live.clear(slot);
      } else {
        assertThat(takeLive()).isEqualTo(page.addressOf(live.nextClearBit(0)));
        live.set(live.nextClearBit(0));
      }
      long offset = random.nextLong(-100, STRIDE * SLOTS + 100);
      assertThat(Marks.isLive(page.markAt(page.start() + offset)))
          .isEqualTo(offset >= 0 && offset % STRIDE == 0 && live.get((int) (offset / STRIDE)));
    }
    assertThat(page.isSound()).isTrue();
  }

  @Test
  void onlyTheFirstRemoteFreePostsThePageAndEachIsCollectedOnce() {
    long[] slots = LongStream.generate(this::takeLive).limit(300).toArray();
    assertThat(
            Stream.of(slots[0], slots[1], slots[299])
                .map(
                    address ->
                        page.compareAndSetMark(address, Marks.live(address), Marks.REMOTE)
                            && page.noteRemote(address)))
        .containsExactly(true, false, false);
    assertThat(page.compareAndSetMark(slots[1], Marks.live(slots[1]), Marks.REMOTE)).isFalse();
    assertThat(
            List.of(page.countRemote(), page.collectRemote(), page.collectRemote(), page.available))
        .containsExactly(3, 3, 0, SLOTS - 297);
  }

  @Test
  void aLostSlotIsNoticedAndRecounted() {
    takeLive();
    page.takeSlot();
    assertThat(page.isSound()).isFalse();
    page.recount();
    assertThat(page.isSound()).isTrue();
    assertThat(page.available).isEqualTo(SLOTS - 1);
  }

  @Test
  void theMapFindsPagesThatCollideInItAndNoneThatHasGone() {
    PageMap map = new PageMap(ranges.space.chunks);
    SlotPage rival = new SlotPage(chunk, page.start() + (2 << 20), page.bytes(), 1, STRIDE, STRIDE);
    for (SlotPage each : List.of(page, rival)) {
      chunk.setRun(chunk.start(), each.start(), each.lastSlot(), each);
      map.noteCarved(each);
    }
    assertThat(
            Stream.of(
                    page.start(),
                    rival.start(),
                    page.lastSlot(),
                    page.start(),
                    page.start() + page.bytes())
                .map(map::find))
        .containsExactly(page, rival, page, page, null);
    page.dissolve();
    chunk.setRun(chunk.start(), page.start(), page.lastSlot(), null);
    assertThat(map.find(page.start())).isNull();
  }
}
