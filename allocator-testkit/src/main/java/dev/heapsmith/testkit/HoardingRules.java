package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;

/** What a heap holds back never makes a request fail. */
abstract class HoardingRules extends Rules {
  HoardingRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void memoryFreedByASleepingThreadServesAnother() throws Exception {
    Heap heap = open(limitedTo(2 * MIB));
    try (ExecutorService sleeper = Executors.newSingleThreadExecutor()) {
      int count =
          sleeper
              .submit(
                  () -> {
                    List<Long> blocks = fill(heap, size(2000));
                    Collections.shuffle(blocks, new Random(1));
                    freeAll(heap, blocks);
                    return blocks.size();
                  })
              .get();
      if (isPool()) {
        assertEquals(count, fill(heap, size(2000)).size());
      } else {
        heap.malloc(1900 * KIB);
      }
    }
  }

  @Test
  void aFullHeapServesWhatAnyThreadFreed() {
    Heap heap = open(limitedTo(MIB));
    List<Long> blocks = fill(heap, size(3000));
    for (int i = 0; i < blocks.size(); i += 1 + blocks.size() / 10) {
      long address = blocks.get(i);
      heap.free(address);
      Concurrently.run(1, thread -> heap.malloc(size(3000)));
    }
    assertEquals(blocks.size(), heap.stats().liveBlocks());
  }

  @Test
  void aSiblingsUnusedMemoryServesANestedHeap() {
    assumeFalse(isPool(), "a pool's blocks are too small to be chunks");
    MemorySource parent = MemorySources.of(open(limitedTo(4 * MIB).chunkSize(4 * MIB)));
    Heap first = open(config().source(parent).chunkSize(256 * KIB).maxSize(8 * MIB));
    freeAll(first, fill(first, 5000));
    assertNotEquals(0, open(config().source(parent)).tryMalloc(MIB, 1));
  }
}
