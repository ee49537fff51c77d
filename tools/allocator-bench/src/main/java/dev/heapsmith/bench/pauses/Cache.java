package dev.heapsmith.bench.pauses;

import java.util.concurrent.atomic.LongAdder;

/** A cache that evicts when its heap is full, and counts the bytes that come and go. */
abstract class Cache {
  final long limit;
  private final LongAdder stored = new LongAdder();
  private final LongAdder evicted = new LongAdder();

  Cache(long limit) {
    this.limit = limit;
  }

  /** Allocates an entry, writes to it and adds it to the index. */
  abstract void store(int size);

  final void put(int size) {
    store(size);
    stored.add(size);
  }

  final void countEviction(long size) {
    evicted.add(size);
  }

  boolean hasEvicted() {
    return evicted.sum() > 0;
  }

  final long storedBytes() {
    return stored.sum();
  }

  long evictedBytes() {
    return evicted.sum();
  }

  final long dataBytes() {
    return stored.sum() - evictedBytes();
  }
}
