package dev.heapsmith.bench.pauses;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.handles.Handles;

/** The manual's cache of handles, for any number of threads. It evicts at random. */
final class HandleCache extends Cache {
  private final Handles values;
  private final RandomBag entries = new RandomBag();

  HandleCache(HeapConfig config) {
    super(config.maxSize());
    values = Handles.create(config);
    values.reconfigure(change -> change.errorHandler(HeapErrorHandler.evicting(this::evictOne)));
  }

  @Override
  void store(int size) {
    long handle = values.malloc(size);
    values.set(JAVA_LONG, handle, 0, size);
    entries.add(handle);
  }

  private boolean evictOne() {
    long handle = entries.take();
    if (handle == RandomBag.NONE) {
      return false;
    }
    countEviction(values.sizeOf(handle));
    values.free(handle);
    return true;
  }
}
