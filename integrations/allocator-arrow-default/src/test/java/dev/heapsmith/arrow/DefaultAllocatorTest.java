package dev.heapsmith.arrow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;

class DefaultAllocatorTest {
  @Test
  void aPlainRootAllocatorServesFromTheHeapNamedArrow() {
    try (RootAllocator allocator = new RootAllocator();
        ArrowBuf buffer = allocator.buffer(512 << 10)) {
      assertThat(buffer.memoryAddress() % 64).isZero();
      assertThatThrownBy(() -> allocator.buffer(1 << 20)).hasMessageContaining("heap 'arrow'");
    }
  }
}
