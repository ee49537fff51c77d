package dev.heapsmith.core.block;

import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import java.util.ArrayList;
import java.util.List;

/** Addresses in one chunk, from a start up to an end. */
public record Span(long start, long end) {
  /** A range or a gap. */
  record Piece(HeldChunk chunk, long start, long size, boolean isGap) {}

  public boolean contains(long address) {
    return start <= address && address < end;
  }

  /** Tells whether an address lies in one of some spans, which come by rising address. */
  public static boolean anyContains(List<Span> spans, long address) {
    int low = 0;
    for (int high = spans.size(); low < high; ) {
      int middle = (low + high) >>> 1;
      if (spans.get(middle).end <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < spans.size() && spans.get(low).contains(address);
  }

  /**
   * Returns what starts in some spans now. Their chunks may have changed since they were chosen.
   */
  static List<Piece> piecesOf(List<Span> spans, Memory memory) {
    List<Piece> pieces = new ArrayList<>();
    for (Span span : spans) {
      HeldChunk chunk = memory.find(span.start);
      if (chunk != null && chunk.isInUse()) {
        chunk.forEach(
            span.start,
            span.end,
            (address, size, occupied) -> pieces.add(new Piece(chunk, address, size, !occupied)));
      }
    }
    return pieces;
  }
}
