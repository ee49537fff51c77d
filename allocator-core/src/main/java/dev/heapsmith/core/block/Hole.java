package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;

/** Free bytes of a chunk, between blocks, under which the source may drop pages. */
public record Hole(HeldChunk chunk, long start, long size) {

  /** Tells whether some bytes could hold a whole page of any system. */
  public static boolean isWorthPurging(long start, long size) {
    return Alignments.fits(start, start + size, HeldChunk.PAGE, HeldChunk.PAGE);
  }

  public long end() {
    return start + size;
  }
}
