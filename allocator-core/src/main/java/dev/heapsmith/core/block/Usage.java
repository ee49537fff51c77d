package dev.heapsmith.core.block;

import dev.heapsmith.HeapStats;

/** Counts blocks and their bytes. Not thread-safe. */
public final class Usage {
  private long allocations;
  private long blocks;
  private long bytes;
  private long peakBytes;

  public void allocated(long size) {
    allocations++;
    blocks++;
    resized(size);
  }

  public void freed(long size) {
    blocks--;
    bytes -= size;
  }

  public void resized(long change) {
    bytes += change;
    sample(bytes);
  }

  /** Adds what was counted elsewhere. */
  public void add(long moreAllocations, long moreBlocks, long moreBytes) {
    allocations += moreAllocations;
    blocks += moreBlocks;
    bytes += moreBytes;
  }

  /** Raises the peak to a sample. */
  public void sample(long usedBytes) {
    peakBytes = Math.max(peakBytes, usedBytes);
  }

  public long allocations() {
    return allocations;
  }

  public long blocks() {
    return blocks;
  }

  public long frees() {
    return allocations - blocks;
  }

  public long bytes() {
    return bytes;
  }

  public long peakBytes() {
    return peakBytes;
  }

  /**
   * Fills in the counters that this keeps. Sums taken during calls may be a little off, but never
   * negative.
   */
  public HeapStats.Builder describe(HeapStats.Builder stats) {
    long frees = Math.max(0, frees());
    return stats.calls(frees + Math.max(0, blocks), frees).used(Math.max(0, bytes), peakBytes);
  }
}
