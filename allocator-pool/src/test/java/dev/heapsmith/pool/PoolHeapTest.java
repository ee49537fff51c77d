package dev.heapsmith.pool;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.testkit.CountingSource;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PoolHeapTest {
  private final CountingSource source = new CountingSource();
  private final HeapConfig.Builder config =
      HeapConfig.builder("pool")
          .type("pool")
          .source(source)
          .chunkSize(24_000)
          .option("block-size", 24);

  @Test
  void blocksLieSideBySideAndLargerRequestsAreTooLarge() {
    try (Heap heap = Heaps.create(config.build())) {
      assertThat(heap.malloc(1) + 24).isEqualTo(heap.malloc(24));
      assertThat(catchThrowableOfType(HeapExhaustedException.class, () -> heap.malloc(25)).reason())
          .isEqualTo(AllocationFailure.Reason.TOO_LARGE);
    }
  }

  @Test
  void theBlockFreedLastIsFreeToEveryCallAndComesBackFirst() {
    try (Heap heap = Heaps.create(config.build())) {
      long kept = heap.malloc(24);
      long older = heap.malloc(24);
      long last = heap.malloc(24);
      heap.free(older);
      heap.free(last);
      assertThatThrownBy(() -> heap.free(last)).isInstanceOf(InvalidBlockException.class);
      assertThatThrownBy(() -> heap.segment(last)).isInstanceOf(InvalidBlockException.class);
      assertThatThrownBy(() -> heap.realloc(last, 8)).isInstanceOf(InvalidBlockException.class);
      assertThat(heap.malloc(24)).isEqualTo(last);

      heap.free(last);
      List<Long> live = new ArrayList<>();
      heap.walk(
          (address, size, used) -> {
            if (used) {
              live.add(address);
            }
          });
      assertThat(live).containsExactly(kept);
    }
  }

  @Test
  void theReserveIsTakenUpFrontAndKept() {
    try (Heap heap = Heaps.create(config.option("reserve", 3000).build())) {
      assertThat(source.outstandingBytes()).isEqualTo(72_000);
      long[] blocks = LongStream.range(0, 3000).map(i -> heap.malloc(24)).toArray();
      assertThat(source.outstandingBytes()).isEqualTo(72_000);
      long extra = heap.malloc(24);
      assertThat(source.outstandingBytes()).isEqualTo(96_000);
      heap.free(extra);
      LongStream.of(blocks).forEach(heap::free);
      assertThat(heap.trim()).isEqualTo(24_000);
    }
    assertThat(source.outstandingBytes()).isZero();
  }

  @Test
  void aReserveBeyondTheLimitIsRefused() {
    assertThatThrownBy(() -> Heaps.create(config.option("reserve", 3000).maxSize(50_000).build()))
        .isInstanceOf(HeapConfigException.class)
        .hasMessageContaining("cannot reserve 3000");
    assertThat(source.outstandingBytes()).isZero();
  }

  @Test
  void theBlockSizeIsRequiredAndFixed() {
    assertThatThrownBy(() -> Heaps.create(HeapConfig.builder("pool").type("pool").build()))
        .hasMessageContaining("needs block-size");
    try (Heap heap = Heaps.create(config.build())) {
      assertThatThrownBy(() -> heap.reconfigure(c -> c.option("block-size", 32)))
          .hasMessageContaining("cannot change block-size");
    }
  }
}
