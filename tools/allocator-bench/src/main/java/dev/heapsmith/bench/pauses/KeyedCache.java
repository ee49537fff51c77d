package dev.heapsmith.bench.pauses;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.bench.caches.CachePeer;
import dev.heapsmith.cache.OffHeapCache;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;

/** An {@link OffHeapCache}, into which each put goes under a new key. */
final class KeyedCache extends Cache {
  private static final MemorySegment ZEROS = MemorySegment.ofArray(new byte[2 << 20]);

  private final OffHeapCache cache;

  KeyedCache(HeapConfig config) {
    super(config.maxSize());
    cache = OffHeapCache.builder(config).build();
  }

  @Override
  void store(int size) {
    cache.put(
        MemorySegment.ofArray(CachePeer.key(ThreadLocalRandom.current().nextLong())),
        ZEROS.asSlice(0, size));
  }

  @Override
  boolean hasEvicted() {
    return cache.stats().evictions() > 0;
  }

  @Override
  long evictedBytes() {
    LongAdder held = new LongAdder();
    cache.forEach((_, value) -> held.add(value.length));
    return storedBytes() - held.sum();
  }
}
