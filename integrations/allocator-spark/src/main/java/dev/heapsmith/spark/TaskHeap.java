package dev.heapsmith.spark;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.DecoratingHeap;
import java.lang.foreign.Arena;
import java.util.function.UnaryOperator;

/** A heap that can be closed at its task's end, whatever arenas the task has left open. */
final class TaskHeap extends DecoratingHeap {
  private final TaskArenas arenas = new TaskArenas();

  TaskHeap(HeapConfig config) {
    // Only a heap's own configuration knows the chosen strategy, and the keys that it takes.
    Heap made = Heaps.create(config.toBuilder().option("on-failure", "throw").build());
    super(
        made.config().toBuilder().errorHandler(config.errorHandler()).build(),
        _ -> made,
        UnaryOperator.identity());
  }

  @Override
  public Arena openArena() {
    return arenas.openConfined(inner::openArena, inner::openSharedArena);
  }

  @Override
  public Arena openSharedArena() {
    return arenas.openShared(inner::openSharedArena);
  }

  @Override
  public long relocate(long address) {
    return inner.relocate(address);
  }

  void endTask() {
    try (this) {
      arenas.closeAll();
    }
  }
}
