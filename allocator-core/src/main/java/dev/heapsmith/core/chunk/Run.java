package dev.heapsmith.core.chunk;

import dev.heapsmith.core.source.Tables;

/** A range that is no caller's block, because the layer above cuts it up: a page of slots. */
public class Run {
  /** Runs start at least this far apart, so that a chunk finds one by shifting an address. */
  public static final int CELL = 1 << Tables.CELL_SHIFT;

  public final HeldChunk chunk;
  public final long start;
  public final long bytes;

  /** The bytes from one block inside it to the next. */
  public final long stride;

  private int liveBlocks;

  public Run(HeldChunk chunk, long start, long bytes, long stride) {
    this.chunk = chunk;
    this.start = start;
    this.bytes = bytes;
    this.stride = stride;
  }

  /** Returns the blocks inside, as last {@linkplain #setLiveBlocks set}. */
  public final int liveBlocks() {
    return liveBlocks;
  }

  /** Tells the layer below, which chooses what to empty or to evict, what that would cost. */
  public final void setLiveBlocks(int liveBlocks) {
    this.liveBlocks = liveBlocks;
  }
}
