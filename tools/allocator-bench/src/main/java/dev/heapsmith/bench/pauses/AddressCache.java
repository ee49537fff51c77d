package dev.heapsmith.bench.pauses;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/**
 * The manual's cache of addresses, for one thread at a time. It evicts the oldest entries, and then
 * the victims that the heap names.
 */
final class AddressCache extends Cache {
  private final Heap heap;
  private final SequencedMap<Long, Integer> sizeByAddress = new LinkedHashMap<>();

  AddressCache(HeapConfig config) {
    super(config.maxSize());
    heap = Heaps.create(config);
    heap.reconfigure(
        change -> change.errorHandler(HeapErrorHandler.evicting(this::evictOldest, this::evict)));
  }

  @Override
  void store(int size) {
    long address = heap.malloc(size);
    heap.set(JAVA_LONG, address, 0, size);
    sizeByAddress.put(address, size);
  }

  private boolean evictOldest() {
    if (sizeByAddress.isEmpty()) {
      return false;
    }
    evict(sizeByAddress.sequencedKeySet().getFirst());
    return true;
  }

  private void evict(long address) {
    Integer size = sizeByAddress.remove(address);
    if (size != null) {
      countEviction(size);
      heap.free(address);
    }
  }
}
