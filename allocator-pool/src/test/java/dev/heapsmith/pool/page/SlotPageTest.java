package dev.heapsmith.pool.page;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Tables;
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

  private final Heap heap;
  private final Memory memory;
  private final SlotPage page;

  SlotPageTest(boolean flat) {
    HeapConfig.Builder config =
        HeapConfig.builder("page")
            .type("pool")
            .option("block-size", 4 << 20)
            .option("alignment", 4096)
            .chunkSize(4 << 20);
    heap =
        Heaps.create(
            (flat
                    ? config
                    : config.source(MemorySources.of(Arena.ofAuto().allocate(4 << 20, 4096))))
                .build());
    memory = new InnerHeap(heap).memory();
    long start = heap.malloc(4 << 20, 4096);
    page =
        new SlotPage(new Run(memory.find(start), start, STRIDE * SLOTS, STRIDE), 1, STRIDE, STRIDE);
    assertThat(page.isFlat()).isEqualTo(flat && Tables.AVAILABLE);
  }

  @AfterEach
  void close() {
    page.dissolve();
    heap.close();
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
      assertThat(Marks.isLive(page.markAt(page.start + offset)))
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
  void anAddressFindsItsPageAndNoneThatHasGone() {
    SlotPage next =
        new SlotPage(
            new Run(page.chunk, page.start + page.bytes, page.bytes, STRIDE), 1, STRIDE, STRIDE);
    for (SlotPage each : List.of(page, next)) {
      page.chunk.addRun(each, Run.CELL);
      each.publish(1);
    }
    assertThat(
            Stream.of(page.start, next.start, page.lastSlot(), next.start + next.bytes)
                .map(address -> SlotPage.find(memory, address)))
        .containsExactly(page, next, page, null);
    next.dissolve();
    page.chunk.removeRun(next);
    assertThat(SlotPage.find(memory, next.start)).isNull();
  }
}
