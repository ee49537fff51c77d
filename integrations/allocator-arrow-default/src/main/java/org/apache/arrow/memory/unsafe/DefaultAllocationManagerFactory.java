package org.apache.arrow.memory.unsafe;

import dev.heapsmith.Heaps;
import dev.heapsmith.arrow.HeapAllocationManagerFactory;
import org.apache.arrow.memory.AllocationManager;
import org.jspecify.annotations.NullMarked;

/**
 * Arrow finds its default allocator by looking for a class of this very name. This one serves from
 * the heap named {@code arrow}, which lives as long as the JVM.
 */
@NullMarked
public final class DefaultAllocationManagerFactory {
  /** What Arrow reads. */
  public static final AllocationManager.Factory FACTORY =
      new HeapAllocationManagerFactory(Heaps.open("arrow"));

  private DefaultAllocationManagerFactory() {}
}
