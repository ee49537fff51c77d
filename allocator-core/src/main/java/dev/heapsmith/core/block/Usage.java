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

  public void clear() {
    allocations = 0;
    blocks = 0;
    bytes = 0;
  }

  /** Adds what was counted elsewhere, or with a sign of -1 takes it off. */
  public void add(Usage other, int sign) {
    add(sign * other.allocations, sign * other.blocks, sign * other.bytes);
  }

  public Usage copy() {
    Usage copy = new Usage();
    copy.add(allocations, blocks, bytes);
    copy.sample(peakBytes);
    return copy;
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

  /** Fills in the counters that this keeps. */
  public HeapStats.Builder describe(HeapStats.Builder stats) {
    return stats.calls(allocations, frees()).used(bytes, peakBytes);
  }
}
