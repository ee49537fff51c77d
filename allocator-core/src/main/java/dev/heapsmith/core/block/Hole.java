package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import org.jspecify.annotations.Nullable;

/** Free bytes of a chunk, between blocks, under which the source may drop pages. */
public record Hole(HeldChunk chunk, long start, long size) {

  /** Tells whether some bytes could hold a whole page of any system. */
  public static boolean isWorthPurging(long start, long size) {
    return Alignments.fits(start, start + size, HeldChunk.PAGE, HeldChunk.PAGE);
  }

  public long end() {
    return start + size;
  }

  /** Returns a chunk's first hole from an address up, or null. */
  static @Nullable Hole firstIn(HeldChunk chunk, long from) {
    for (long address = from, size; address < chunk.end(); address += size) {
      long gap = chunk.gapAt(address);
      size = gap > 0 ? gap : chunk.sizeAt(address);
      if (gap > 0 && !chunk.isFreeBelow(address) && isWorthPurging(address, gap)) {
        return new Hole(chunk, address, gap);
      }
    }
    return null;
  }
}
