package dev.heapsmith.slab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Two threads that write one cache line of marks run at the speed of one. */
class SharedLinesTest {
  private static final long BYTES_FOR_A_LINE_OF_MARKS = 16 * 1024;

  /** Threads whose ids differ by a multiple of this compete for one cache. */
  private static final int SAME_PLACE = 4096;

  @Test
  void aThreadWithNoCacheGetsAPageAwayFromAnotherThreads() throws InterruptedException {
    try (Heap heap = Heaps.create(HeapConfig.builder("lines").type("slab").build())) {
      long ours = heap.malloc(256);
      long[] theirs = {ours};
      Thread rival =
          Stream.generate(() -> new Thread(() -> theirs[0] = heap.malloc(256)))
              .filter(
                  thread ->
                      (thread.threadId() - Thread.currentThread().threadId()) % SAME_PLACE == 0)
              .findFirst()
              .orElseThrow();
      rival.start();
      rival.join();
      assertThat(theirs[0] / BYTES_FOR_A_LINE_OF_MARKS)
          .isNotEqualTo(ours / BYTES_FOR_A_LINE_OF_MARKS);
    }
  }
}
