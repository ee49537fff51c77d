package dev.heapsmith.freelist;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.Heaps;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The whole layout after each step, by rising address: used blocks plain, free ones in brackets.
 */
class LayoutTest {
  private Heap heap;

  private void open(Object... keysAndValues) {
    HeapConfig.Builder config =
        HeapConfig.builder("layout")
            .type("freelist")
            .chunkSize(1024)
            .maxSize(1024)
            .purgeDelay(HeapConfig.NEVER);
    for (int i = 0; i < keysAndValues.length; i += 2) {
      config.option(keysAndValues[i].toString(), keysAndValues[i + 1]);
    }
    heap = Heaps.create(config.build());
  }

  @AfterEach
  void close() {
    heap.close();
  }

  private void expect(String layout) {
    List<String> blocks = new ArrayList<>();
    LongSummaryStatistics free = new LongSummaryStatistics();
    heap.walk(
        (address, size, used) -> {
          blocks.add(used ? "" + size : "[" + size + "]");
          if (!used) {
            free.accept(size);
          }
        });
    assertThat(String.join(" ", blocks)).isEqualTo(layout);
    assertThat(heap.stats().freeBlocks()).isEqualTo(free.getCount());
    assertThat(heap.stats().freeBytes()).isEqualTo(free.getSum());
    assertThat(heap.stats().usedBytes()).isEqualTo(1024 - free.getSum());
    heap.verify();
  }

  private long malloc(long size, String layout) {
    long address = heap.malloc(size);
    expect(layout);
    return address;
  }

  private void free(long address, String layout) {
    heap.free(address);
    expect(layout);
  }

  private long[] mallocAll(long... sizes) {
    return LongStream.of(sizes).map(heap::malloc).toArray();
  }

  @Test
  void topDownGivesTheHigherPart() {
    open();
    malloc(1, "[1008] 16");
    malloc(100, "[896] 112 16");
    malloc(896, "896 112 16");
  }

  @Test
  void bottomUpGivesTheLowerPart() {
    open("split", "bottom-up");
    malloc(17, "32 [992]");
    malloc(976, "32 976 [16]");
    malloc(0, "32 976 16");
  }

  @ParameterizedTest
  @ValueSource(strings = {"first", "best"})
  void freeMergesBelowAboveAndBothWays(String fit) {
    open("split", "bottom-up", "fit", fit);
    long[] blocks = mallocAll(16, 32, 48, 64, 80, 96, 112);
    free(blocks[1], "16 [32] 48 64 80 96 112 [576]");
    free(blocks[2], "16 [80] 64 80 96 112 [576]");
    free(blocks[0], "[96] 64 80 96 112 [576]");
    free(blocks[4], "[96] 64 [80] 96 112 [576]");
    free(blocks[3], "[240] 96 112 [576]");
    free(blocks[6], "[240] 96 [688]");
    free(blocks[5], "[1024]");
  }

  @ParameterizedTest
  @CsvSource({"first,[64] 16 48 [80] 16 [800]", "best,48 [16] 16 [128] 16 [800]"})
  void firstFitTakesTheNewestHoleAndBestFitTheSmallest(String fit, String layout) {
    open("split", "bottom-up", "fit", fit);
    long[] blocks = mallocAll(64, 16, 128, 16);
    free(blocks[0], "[64] 16 128 16 [800]");
    free(blocks[2], "[64] 16 [128] 16 [800]");
    malloc(48, layout);
  }

  @Test
  void withoutCombiningBlocksMergeOnlyWhenARequestWouldFailOrAtTrim() {
    open("split", "bottom-up", "combine", false);
    long[] blocks = mallocAll(256, 256, 256, 128, 128);
    free(blocks[0], "[256] 256 256 128 128");
    free(blocks[1], "[256] [256] 256 128 128");
    free(malloc(256, "[256] 256 256 128 128"), "[256] [256] 256 128 128");
    malloc(400, "400 [112] 256 128 128");
    free(blocks[2], "400 [112] [256] 128 128");
    heap.trim();
    expect("400 [368] 128 128");
  }

  @Test
  void aCommonSmallestSizeMakesARecycler() {
    open("combine", false, "min-alloc-size", 128);
    long first = malloc(10, "[896] 128");
    malloc(90, "[768] 128 128");
    free(first, "[768] 128 [128]");
    assertThat(malloc(50, "[768] 128 128")).isEqualTo(first);
  }

  @Test
  void reallocationGrowsAndShrinksInPlace() {
    open("split", "bottom-up");
    long block = malloc(100, "112 [912]");
    assertThat(heap.realloc(block, 500)).isEqualTo(block);
    expect("512 [512]");
    assertThat(heap.realloc(block, 20)).isEqualTo(block);
    expect("32 [992]");
  }

  @Test
  void anAlignedBlockGivesTheGapsBack() {
    open("split", "bottom-up");
    malloc(16, "16 [1008]");
    heap.malloc(16, 256);
    expect("16 [240] 16 [752]");
  }

  @Test
  void theOptionsChangeUnderLiveBlocks() {
    open("combine", false);
    long[] blocks = mallocAll(64, 64, 64);
    free(blocks[0], "[832] 64 64 [64]");
    free(blocks[1], "[832] 64 [64] [64]");
    heap.reconfigure(
        c -> c.option("combine", true).option("fit", "best").option("split", "bottom-up"));
    expect("[832] 64 [128]");
    malloc(32, "[832] 64 32 [96]");
  }

  @ParameterizedTest
  @ValueSource(longs = {0, 60})
  void verifyFindsEitherTagDamaged(long offset) {
    open();
    long[] blocks = mallocAll(64, 64, 64);
    MemorySegment stale = heap.segment(blocks[1]);
    free(blocks[1], "[832] 64 [64] 64");
    stale.set(JAVA_INT, offset, stale.get(JAVA_INT, offset) + 1);
    assertThatThrownBy(heap::verify)
        .isInstanceOf(HeapCorruptedException.class)
        .hasMessageContaining("was overwritten");
    assertThat(heap.malloc(64)).as("the heap goes on").isNotIn(blocks[0], blocks[2]);
  }
}
