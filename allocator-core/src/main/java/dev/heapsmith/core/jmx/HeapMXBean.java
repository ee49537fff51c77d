package dev.heapsmith.core.jmx;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapStats;

/**
 * A heap's {@link HeapStats}, as {@code dev.heapsmith:type=Heap,name=NAME} when {@code jmx=true}.
 */
public interface HeapMXBean {
  /** Returns the strategy. */
  String getType();

  /** Returns the limit; {@link Long#MAX_VALUE} for none. */
  long getMaxSize();

  /** Changes the limit, as {@link Heap#reconfigure} does. */
  void setMaxSize(long bytes);

  /** See {@link Heap#trim}. */
  long trim();

  /** See {@link HeapStats#usedBytes}. */
  long getUsedBytes();

  /** See {@link HeapStats#peakUsedBytes}. */
  long getPeakUsedBytes();

  /** See {@link HeapStats#reservedBytes}. */
  long getReservedBytes();

  /** See {@link HeapStats#peakReservedBytes}. */
  long getPeakReservedBytes();

  /** Returns the bytes that are resident. */
  long getResidentBytes();

  /** See {@link HeapStats#liveBlocks}. */
  long getLiveBlocks();

  /** See {@link HeapStats#allocations}. */
  long getAllocations();

  /** See {@link HeapStats#frees}. */
  long getFrees();

  /** See {@link HeapStats#failures}. */
  long getFailures();

  /** See {@link HeapStats#largestFreeBlock}. */
  long getLargestFreeBlock();

  /** See {@link Heap#isFrozen}. */
  boolean isFrozen();

  /** See {@link HeapStats#handlerCalls}. */
  long getHandlerCalls();

  /** See {@link HeapStats#purgedBytes}. */
  long getPurgedBytes();

  /** See {@link HeapStats#movedBytes}. */
  long getMovedBytes();

  /** See {@link HeapStats#compactionTime}. */
  long getCompactionNanos();

  /** See {@link HeapStats#openPins}. */
  long getOpenPins();

  /** Tells whether {@code profile} is on. */
  boolean isProfiling();

  /** Switches {@code profile}. */
  void setProfiling(boolean on);

  /** Returns {@link Heap#profile} as text. */
  String profileReport();

  /** Returns a table of the pages, live slots and idle bytes of each size class. */
  String sizeClassReport();

  /** Returns {@link Heap#profile} as collapsed stacks. */
  String collapsedStacks();
}
