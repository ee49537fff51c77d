package dev.heapsmith.testkit;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.debug.DebugHeap;
import dev.heapsmith.debug.LeakReport;
import dev.heapsmith.handles.Handles;

/** The heaps that tests are given. */
final class DebugHeaps {
  private DebugHeaps() {}

  static Heap open() {
    return open(HeapConfig.load("test"));
  }

  static Heap open(HeapConfig config) {
    return Heaps.create(withDebug(config));
  }

  static Handles openHandles() {
    return Handles.create(withDebug(HeapConfig.load("test")));
  }

  private static HeapConfig withDebug(HeapConfig config) {
    return config.toBuilder().option("debug", true).build();
  }

  /** Closes some handles, and fails if a pin is open, or as for any heap. */
  static void closeClean(Handles handles) {
    if (handles.openPins() > 0) {
      try (handles) {
        throw new AssertionError(handles.pinReport());
      }
    }
    closeClean(handles.heap(), "");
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
