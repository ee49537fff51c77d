package dev.heapsmith.cache;

import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The entries that are pinned. One that leaves the cache meanwhile is freed at its last unpin. */
final class Pins {
  private record Hold(int pins, boolean hasLeft) {}

  private final Store store;
  private final ConcurrentHashMap<Long, Hold> byAddress = new ConcurrentHashMap<>();

  Pins(Store store) {
    this.store = store;
  }

  /** Pins an entry that is in the index, whose shard is locked. */
  Pin pin(long address, MemorySegment value) {
    byAddress.merge(address, new Hold(1, false), (hold, _) -> new Hold(hold.pins + 1, false));
    return store.pin(value.asReadOnly(), () -> unpin(address));
  }

  private void unpin(long address) {
    @Nullable Hold[] ended = {null};
    try {
      byAddress.computeIfPresent(
          address,
          (_, hold) -> {
            Hold next = hold.pins == 1 ? null : new Hold(hold.pins - 1, hold.hasLeft);
            ended[0] = hold;
            return next;
          });
      Hold hold = ended[0];
      if (hold != null && hold.pins == 1 && hold.hasLeft && !store.isClosed()) {
        store.free(address);
      }
    } catch (VirtualMachineError e) {
      // A pin that has ended must not end twice. At worst the block leaks.
      if (ended[0] == null) {
        throw e;
      }
    }
  }

  boolean holds(long address) {
    return byAddress.containsKey(address);
  }

  int entries() {
    return byAddress.size();
  }

  /** Frees an entry that has left the index, now or at its last unpin. */
  void release(long address) {
    if (!holds(address)
        || byAddress.computeIfPresent(address, (_, hold) -> new Hold(hold.pins, true)) == null) {
      store.free(address);
    }
  }
}
