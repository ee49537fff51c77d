package dev.heapsmith.core.chunk;

import dev.heapsmith.core.source.Tables;

/** A range that is no caller's block, because the layer above cuts it up: a page of slots. */
public class Run {
  /** Runs start at least this far apart, so that a chunk finds one by shifting an address. */
  public static final int CELL = 1 << Tables.CELL_SHIFT;

  public final HeldChunk chunk;
  public final long start;
  public final long bytes;
  private long liveBytes;

  public Run(HeldChunk chunk, long start, long bytes) {
    this.chunk = chunk;
    this.start = start;
    this.bytes = bytes;
  }

  /** Returns the bytes of the live blocks inside, as last {@linkplain #setLiveBytes set}. */
  public final long liveBytes() {
    return liveBytes;
  }

  /** Tells the layer below, before it chooses what to empty or to evict, what that would cost. */
  public final void setLiveBytes(long liveBytes) {
    this.liveBytes = liveBytes;
  }
}
