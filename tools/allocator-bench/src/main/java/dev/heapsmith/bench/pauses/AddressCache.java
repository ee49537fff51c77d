package dev.heapsmith.bench.pauses;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;

/**
 * The manual's cache of addresses, for one thread at a time. It evicts the oldest entries, and then
 * the victims that the heap names.
 */
final class AddressCache extends Cache {
  private final Heap heap;
  private static final int MOST_ENTRIES = 1 << 23;

  /**
   * A ring, oldest first, with 0 for a victim. An entry begins with its place here and its size. A
   * map of boxed addresses would take longer than the heap does, and the more so the larger it is.
   */
  private final long[] addresses = new long[MOST_ENTRIES];

  private int oldest;
  private int next;

  AddressCache(HeapConfig config) {
    super(config.maxSize());
    heap = Heaps.create(config);
    heap.reconfigure(
        change -> change.errorHandler(HeapErrorHandler.evicting(this::evictOldest, this::evict)));
  }

  @Override
  void store(int size) {
    long address = heap.malloc(size);
    heap.set(JAVA_INT, address, 0, next);
    heap.set(JAVA_INT, address, Integer.BYTES, size);
    addresses[next] = address;
    next = (next + 1) % MOST_ENTRIES;
  }

  private boolean evictOldest() {
    while (oldest != next && addresses[oldest] == 0) {
      oldest = (oldest + 1) % MOST_ENTRIES;
    }
    if (oldest != next) {
      evict(addresses[oldest]);
    }
    return oldest != next;
  }

  private void evict(long address) {
    addresses[heap.get(JAVA_INT, address, 0)] = 0;
    countEviction(heap.get(JAVA_INT, address, Integer.BYTES));
    heap.free(address);
  }
}
