package dev.heapsmith.debug;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.MemorySources;
import java.util.function.UnaryOperator;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** After an {@link Error} in the inner heap's {@code free}, no block is freed twice. */
class StrayBlocksTest {
  private final HeapConfig config = HeapConfig.builder("strays").type("freelist").build();
  private boolean failNextFree = true;

  private Heap failingOnce(HeapConfig innerConfig, boolean afterFreeing) {
    return new DecoratingHeap(innerConfig, Heaps::create, UnaryOperator.identity()) {
      @Override
      public void free(long address) {
        boolean fail = failNextFree;
        failNextFree = false;
        if (!fail || afterFreeing) {
          super.free(address);
        }
        if (fail) {
          throw new OutOfMemoryError("as if the Java heap were full");
        }
      }
    };
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aBlockThatLeftTheQuarantineIsFreedOnce(boolean afterFreeing) {
    try (Heap heap =
        new DebugDecorator().decorate(config, inner -> failingOnce(inner, afterFreeing))) {
      heap.free(heap.malloc(100));
      assertThrows(OutOfMemoryError.class, heap::trim);
      long kept = heap.malloc(100);
      heap.trim();
      assertEquals(100, heap.sizeOf(kept));
      heap.free(kept);
      heap.trim();
      // A free that never took place leaks that one block, as guarantee 11 allows.
      assertEquals(afterFreeing, heap.stats().reservedBytes() == 0);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aNestedHeapNeverUsesAChunkThatItMayHaveGivenBack(boolean afterFreeing) {
    try (Heap parent = failingOnce(config, afterFreeing);
        Heap child = Heaps.create(config.toBuilder().source(MemorySources.of(parent)).build())) {
      child.free(child.malloc(100));
      child.trim();
      assertEquals(0, child.stats().reservedBytes());
    }
  }
}
