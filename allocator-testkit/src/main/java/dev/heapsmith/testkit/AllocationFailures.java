package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.debug.DebugHeap;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Tests the paths that code takes when memory runs out. */
public final class AllocationFailures {
  private AllocationFailures() {}

  /** Like {@link #failEachInTurn(HeapConfig, Consumer)}, on heaps configured as {@code test}. */
  public static long failEachInTurn(Consumer<Heap> code) {
    return failEachInTurn(HeapConfig.load("test"), code);
  }

  /**
   * Runs code on a new debug heap with its first allocation failing, then its second, and so on
   * until it runs through. The code may let {@link HeapExhaustedException} out.
   *
   * @return how many allocations the code makes
   * @throws AssertionError if a run leaks, or throws anything else
   */
  public static long failEachInTurn(HeapConfig config, Consumer<Heap> code) {
    for (long n = 1; ; n++) {
      Heap heap = DebugHeaps.open(config);
      DebugHeap debug = DebugHeap.of(heap);
      debug.failAllocation(n);
      try {
        code.accept(heap);
      } catch (RuntimeException | AssertionError e) {
        if (debug.isFailurePending() || !isExhaustion(e)) {
          try (heap) {
            throw new AssertionError(context(debug, n) + e, e);
          }
        }
      }
      DebugHeaps.closeClean(heap, context(debug, n));
      if (debug.isFailurePending()) {
        return n - 1;
      }
    }
  }

  private static boolean isExhaustion(Throwable e) {
    return Stream.iterate(e, Objects::nonNull, Throwable::getCause)
        .anyMatch(HeapExhaustedException.class::isInstance);
  }

  private static String context(DebugHeap heap, long n) {
    return heap.isFailurePending()
        ? "with no allocation failing: "
        : "with allocation " + n + " failing: ";
  }
}
