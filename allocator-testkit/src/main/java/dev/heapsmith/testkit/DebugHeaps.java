package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.debug.LeakReport;

/** The heaps that tests are given. */
final class DebugHeaps {
  private DebugHeaps() {}

  static Heap open() {
    return open(HeapConfig.load("test"));
  }

  static Heap open(HeapConfig config) {
    return Heaps.create(config.toBuilder().option("debug", true).build());
  }

  /** Closes a heap, and fails if it was damaged or has live blocks. */
  static void closeClean(Heap heap, String context) {
    LeakReport leaks = DebugHeap.of(heap).leaks();
    if (leaks.isEmpty()) {
      heap.close();
      return;
    }
    AssertionError leaked = new AssertionError(context + leaks);
    // So that a click on the failure goes to the line that allocated.
    leaked.setStackTrace(leaks.sites().getFirst().stack().toArray(StackTraceElement[]::new));
    try {
      heap.close();
    } catch (HeapCorruptedException damage) {
      damage.addSuppressed(leaked);
      throw damage;
    } catch (IllegalStateException arenaIsOpen) {
      leaked.addSuppressed(arenaIsOpen);
    }
    throw leaked;
  }
}
