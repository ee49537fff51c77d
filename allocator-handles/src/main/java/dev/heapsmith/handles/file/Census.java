package dev.heapsmith.handles.file;

/** The figures of a file's blocks as they lay when it was opened. */
public final class Census {
  private long blocks;
  private long bytes;
  private long clearance = Long.MAX_VALUE;
  private long extent;

  Census() {}

  /** Counts the next block by rising offset. */
  void add(long offset, long footprint) {
    blocks++;
    bytes += footprint;
    clearance = Math.min(clearance, offset);
    extent = offset + footprint;
  }

  public long blocks() {
    return blocks;
  }

  long bytes() {
    return bytes;
  }

  /** Returns the bytes below the first block. */
  public long clearance() {
    return clearance;
  }

  /** Returns the bytes up to the end of the last block. */
  long extent() {
    return extent;
  }
}
