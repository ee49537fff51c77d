package dev.heapsmith.netty;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import io.netty.buffer.ByteBuf;
import io.netty.util.IllegalReferenceCountException;
import io.netty.util.ResourceLeakDetector;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HeapByteBufAllocatorTest {
  @AutoClose
  private final Heap heap = Heaps.create(HeapConfig.builder("netty").maxSize(64 << 20).build());

  private final HeapByteBufAllocator allocator = new HeapByteBufAllocator(heap);

  @Test
  void theHeapsUsageRisesAndFalls() {
    ByteBuf buffer = allocator.buffer(1024);
    assertThat(heap.segment(buffer.memoryAddress()).byteSize()).isEqualTo(1024);
    assertThat(allocator.metric().usedDirectMemory()).isEqualTo(1024);
    ByteBuf slice = buffer.writeZero(100_000).retainedSlice();
    buffer.release();
    assertThat(heap.stats().usedBytes()).isGreaterThanOrEqualTo(100_000);
    slice.release();
    assertThat(heap.stats().usedBytes()).isZero();
    assertThatThrownBy(() -> buffer.getByte(0)).isInstanceOf(IllegalReferenceCountException.class);
  }

  @Test
  void arrayBuffersAreCountedApart() {
    ByteBuf buffer = allocator.heapBuffer(100).capacity(300);
    assertThat(allocator.metric().usedHeapMemory()).isEqualTo(300);
    buffer.release();
    assertThat(allocator.metric().usedHeapMemory() + heap.stats().allocations()).isZero();
  }

  @ParameterizedTest
  @ValueSource(strings = {"throw", "return-null"})
  void aFullHeapThrowsAndLeavesTheBuffer(String onFailure) {
    heap.reconfigure(config -> config.option("on-failure", onFailure));
    ByteBuf buffer = allocator.buffer(8).writeLong(7);
    assertThatThrownBy(() -> buffer.capacity(100 << 20))
        .isInstanceOf(OutOfMemoryError.class)
        .hasCauseInstanceOf(HeapExhaustedException.class);
    assertThat(buffer.readLong()).isEqualTo(7);
    buffer.release();
  }

  @Test
  void nettysLeakDetectorWatchesTheBuffers() {
    ResourceLeakDetector.Level before = ResourceLeakDetector.getLevel();
    ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
    try {
      ByteBuf buffer = allocator.buffer();
      assertThat(buffer.getClass().getSimpleName()).isEqualTo("AdvancedLeakAwareByteBuf");
      buffer.release();
    } finally {
      ResourceLeakDetector.setLevel(before);
    }
  }
}
