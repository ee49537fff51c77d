package dev.heapsmith.arrow.defaults;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.memory.unsafe.DefaultAllocationManagerFactory;

/** Gives the heap that a plain {@code new RootAllocator()} serves from. */
public final class ArrowDefault {
  private ArrowDefault() {}

  /**
   * Returns the heap named {@code arrow}, for meters, a handler or a new limit. Do not close it.
   *
   * <p>Call this at start-up. If Arrow has chosen another allocator, it runs none of this library's
   * code, so nothing else can tell you that the heap and its limit are ignored.
   *
   * @throws HeapConfigException if Arrow's default is not that heap
   */
  public static Heap heap() {
    // The root comes first: Arrow reads FACTORY as it initializes, and making FACTORY would start
    // that too early. A root's empty buffer is its factory's, which shows what Arrow chose.
    try (RootAllocator plain = new RootAllocator()) {
      if (DefaultAllocationManagerFactory.FACTORY instanceof HeapAllocationManagerFactory ours
          && plain.getEmpty() == ours.empty()) {
        return ours.heap();
      }
    }
    throw new HeapConfigException(
        "Arrow's default allocator is not heap 'arrow': exclude arrow-memory-unsafe from the"
            + " dependencies, and set neither arrow.allocation.manager.type nor"
            + " ARROW_ALLOCATION_MANAGER_TYPE");
  }
}
