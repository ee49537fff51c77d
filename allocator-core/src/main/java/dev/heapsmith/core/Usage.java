package dev.heapsmith.core;

import dev.heapsmith.HeapStats;

/** Counts live blocks and their bytes. Not thread-safe; a racy reader may see it slightly stale. */
public final class Usage {
  private long allocations;
  private long frees;
  private long bytes;
  private long peakBytes;

  /** Starts from zero. */
  public Usage() {}

  /** Counts a block in. */
  public void allocated(long size) {
    allocations++;
    resized(size);
  }

  /** Counts a block out. */
  public void freed(long size) {
    frees++;
    bytes -= size;
  }

  /** Counts a block's growth or shrinkage. */
  public void resized(long change) {
    bytes += change;
    peakBytes = Math.max(peakBytes, bytes);
  }

  /** Adds what was counted elsewhere. */
  public void add(long moreAllocations, long moreFrees, long moreBytes) {
    allocations += moreAllocations;
    frees += moreFrees;
    bytes += moreBytes;
  }

  /** Raises the peak to a sample. */
  public void sample(long usedBytes) {
    peakBytes = Math.max(peakBytes, usedBytes);
  }

  /** Returns how many blocks were counted in. */
  public long allocations() {
    return allocations;
  }

  /** Returns how many blocks were counted out. */
  public long frees() {
    return frees;
  }

  /** Returns the bytes of those that remain. */
  public long bytes() {
    return bytes;
  }

  /** Returns the most bytes seen. */
  public long peakBytes() {
    return peakBytes;
  }

  /** Tells whether another count leaves as many live blocks and bytes. */
  public boolean hasSameLiveBlocks(Usage other) {
    return bytes == other.bytes && allocations - frees == other.allocations - other.frees;
  }

  /** Fills in the counters that this keeps. */
  public HeapStats.Builder describe(HeapStats.Builder stats) {
    long freed = frees;
    return stats.calls(Math.max(allocations, freed), freed).used(Math.max(0, bytes), peakBytes);
  }
}
