package dev.heapsmith.core.monitor;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.jmx.HeapMXBean;

/** Shows a heap to JMX. */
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
  @SuppressWarnings("UnusedException")
  public void setMaxSize(long bytes) {
    try {
      heap.reconfigure(config -> config.maxSize(bytes));
    } catch (HeapConfigException e) {
      // A remote client has none of our classes, so not even the cause can be one.
      throw new IllegalArgumentException(e.getMessage());
    }
  }

  @Override
  public long trim() {
    return heap.trim();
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
  public long getResidentBytes() {
    return heap.stats().residentBytes();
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

  @Override
  public long getHandlerCalls() {
    return heap.stats().handlerCalls();
  }

  @Override
  public long getPurgedBytes() {
    return heap.stats().purgedBytes();
  }

  @Override
  public long getMovedBytes() {
    return heap.stats().movedBytes();
  }

  @Override
  public long getCompactionNanos() {
    return heap.stats().compactionTime().toNanos();
  }

  @Override
  public long getOpenPins() {
    return heap.stats().openPins();
  }

  @Override
  public boolean isProfiling() {
    return heap.config().profileInterval() != 0;
  }

  @Override
  public void setProfiling(boolean on) {
    heap.reconfigure(config -> config.option("profile", on));
  }

  @Override
  public String profileReport() {
    return heap.profile().toString();
  }

  @Override
  public String collapsedStacks() {
    return heap.profile().collapsed();
  }

  @Override
  public String sizeClassReport() {
    return SizeClassUsage.report(heap.sizeClasses());
  }
}
