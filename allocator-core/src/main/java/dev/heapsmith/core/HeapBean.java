package dev.heapsmith.core;

import dev.heapsmith.Heap;

/** Shows a heap to JMX. It has no operations: those of a heap may not be called from any thread. */
record HeapBean(Heap heap) implements HeapMXBean {
  @Override
  public String getType() {
    return heap.config().type();
  }

  @Override
  public long getMaxSize() {
    return heap.config().maxSize();
  }

  @Override
  public long getUsedBytes() {
    return heap.stats().usedBytes();
  }

  @Override
  public long getPeakUsedBytes() {
    return heap.stats().peakUsedBytes();
  }

  @Override
  public long getReservedBytes() {
    return heap.stats().reservedBytes();
  }

  @Override
  public long getPeakReservedBytes() {
    return heap.stats().peakReservedBytes();
  }

  @Override
  public long getLiveBlocks() {
    return heap.stats().liveBlocks();
  }

  @Override
  public long getAllocations() {
    return heap.stats().allocations();
  }

  @Override
  public long getFrees() {
    return heap.stats().frees();
  }

  @Override
  public long getFailures() {
    return heap.stats().failures();
  }

  @Override
  public long getLargestFreeBlock() {
    return heap.stats().largestFreeBlock();
  }

  @Override
  public boolean isFrozen() {
    return heap.isFrozen();
  }
}
