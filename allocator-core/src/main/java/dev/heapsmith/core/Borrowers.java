package dev.heapsmith.core;

import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.ToLongFunction;

/** The heaps that draw on one heap. What one of them hoards must not starve another. */
final class Borrowers {
  private final Set<ChunkedHeap> heaps = Collections.newSetFromMap(new WeakHashMap<>());
  private final ScopedValue<Boolean> visiting = ScopedValue.newInstance();

  synchronized void add(ChunkedHeap heap) {
    heaps.add(heap);
  }

  void relieveAll() {
    visit(
        heap -> {
          heap.housekeeper.relieve();
          return 0;
        });
  }

  long freeCount() {
    return visit(ChunkedHeap::familyFreeCount);
  }

  // Two heaps that have swapped roles each hold the other's chunks; stop at the second visit.
  private long visit(ToLongFunction<ChunkedHeap> action) {
    List<ChunkedHeap> open = open();
    return open.isEmpty() || visiting.isBound()
        ? 0
        : ScopedValue.where(visiting, true).call(() -> open.stream().mapToLong(action).sum());
  }

  private synchronized List<ChunkedHeap> open() {
    heaps.removeIf(ChunkedHeap::isClosed);
    return List.copyOf(heaps);
  }
}
