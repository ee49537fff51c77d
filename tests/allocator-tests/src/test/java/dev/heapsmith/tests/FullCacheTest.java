package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.testkit.Concurrently;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** A cache of handles that lives at its limit. */
@ParameterizedClass
@ValueSource(strings = {"slab", "tlsf"})
class FullCacheTest {
  private final String type;
  private final Deque<Long> entries = new ConcurrentLinkedDeque<>();
  private Handles handles;

  FullCacheTest(String type) {
    this.type = type;
  }

  /** Opens a cache that is full of entries of one size, and will evict them in a random order. */
  private void openFull(HeapConfig.Builder config, long entrySize) {
    handles =
        Handles.create(config.errorHandler(HeapErrorHandler.evicting(this::evictOne)).build());
    List<Long> all =
        new ArrayList<>(
            Stream.generate(() -> handles.tryMalloc(entrySize, 1))
                .takeWhile(handle -> handle != 0)
                .toList());
    assertThat(handles.stats().handlerCalls()).isZero();
    assertThat(handles.stats().failures()).isOne();
    Collections.shuffle(all, new Random(1));
    all.forEach(this::enter);
  }

  private HeapConfig.Builder config(String options) {
    return Configs.of(type + " " + options, 0);
  }

  private void enter(long handle) {
    handles.set(JAVA_LONG, handle, 0, handle);
    entries.add(handle);
  }

  private boolean evictOne() {
    Long handle = entries.poll();
    if (handle != null) {
      assertThat(handles.get(JAVA_LONG, handle, 0)).isEqualTo(handle);
      handles.free(handle);
    }
    return handle != null;
  }

  @AfterEach
  void verifyAndClose() {
    try (Handles closing = handles) {
      closing.heap().verify();
      assertThat(closing.stats().liveBlocks()).isEqualTo(entries.size());
      entries.clear();
    }
  }

  @Test
  void aLargePutEvictsLittleEvenInOneHugeChunk() {
    openFull(config("max-size=128m min-size=128m"), 40_000);
    int before = entries.size();
    enter(handles.malloc(4 * MIB));
    assertThat((before - entries.size()) * 40_000L).isLessThan(3 * 4 * MIB);
  }

  @Test
  void aLargePutEvictsLittleWhenMinSizeKeepsChunksThatAreTooSmallForIt() {
    openFull(config("max-size=32m"), 40_000);
    handles.reconfigure(c -> c.minSize(30 * MIB));
    assertThat(shareEvictedBy(4 * MIB)).isLessThan(3 / 8.0);
  }

  private double shareEvictedBy(long size) {
    double before = entries.size();
    enter(handles.malloc(size));
    return 1 - entries.size() / before;
  }

  @Test
  void aLargePutEvictsLittleFromARegion() {
    openFull(
        Configs.of(type, 0).source(MemorySources.of(Arena.ofAuto().allocate(8 * MIB, 4096))), 500);
    assertThat(shareEvictedBy(MIB)).isLessThan(3 / 8.0);
  }

  @Test
  void aLargePutAvoidsAPinnedBlock() {
    for (int pinned = 0; pinned < 8; pinned++) {
      openFull(config("max-size=4m min-size=4m"), 1000);
      long handle = List.copyOf(entries).get(pinned);
      entries.remove(handle);
      try (Pin _ = handles.pin(handle)) {
        assertThat(shareEvictedBy(1_100_000)).isLessThan(0.6);
      }
      entries.add(handle);
      verifyAndClose();
    }
    openFull(config("max-size=1m"), 1000);
  }

  @Test
  void aPutThatPinsLeaveNoRoomForEvictsNothing() {
    openFull(config("max-size=4m"), 1000);
    List<Pin> pins = entries.stream().limit(400).map(handles::pin).toList();
    int before = entries.size();
    assertThatThrownBy(() -> handles.malloc(2 * MIB))
        .isInstanceOf(HeapExhaustedException.class)
        .hasMessageContaining("pinned");
    assertThat(entries).hasSize(before);
    pins.forEach(Pin::close);
  }

  /** Each move counts as an allocation. */
  private long blocksMovedByAPut(String limit) {
    openFull(config("max-size=" + limit), 200);
    long before = handles.stats().allocations();
    enter(handles.malloc(100_000));
    return handles.stats().allocations() - before - 1;
  }

  @Test
  void tenTimesTheHeapCostsAPutNoMore() {
    assertThat(blocksMovedByAPut("8m")).isBetween(1L, 1000L);
    verifyAndClose();
    assertThat(blocksMovedByAPut("80m")).isBetween(1L, 1000L);
  }

  private long evictedByAPut(String limit) {
    openFull(config("max-size=" + limit), 200);
    long before = entries.size();
    enter(handles.malloc(100_000));
    return before - entries.size();
  }

  @Test
  void aPutEvictsNoShareOfTheHeap() {
    assertThat(evictedByAPut("160m") * 200).isLessThan(MIB / 2);
  }

  @Test
  void manyThreadsPutEntriesOfAllSizes() {
    openFull(config("max-size=16m"), 200);
    Concurrently.run(
        16,
        thread -> {
          Random random = new Random(thread);
          for (int put = 1; put <= 10_000; put++) {
            int typical = put % 5000 == 0 ? 300_000 : put % 100 == 0 ? 20_000 : 200;
            enter(handles.malloc(random.nextInt(typical / 2, typical * 3 / 2)));
          }
        });
    assertThat(handles.stats().usedBytes()).isGreaterThan(16 * MIB * 3 / 4);
  }
}
