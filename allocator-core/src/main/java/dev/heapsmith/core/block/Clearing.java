package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Run;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.stream.LongStream;

/** A search for the ranges that hold the fewest live bytes, and whose clearing lets a block in. */
final class Clearing {
  /** An occupied range or a gap, with the live bytes in it. */
  private record Piece(long start, long end, long cost) {}

  private final long bytes;
  private final long alignment;
  private long[] best = {};
  private long bestCost = Long.MAX_VALUE;

  Clearing(long bytes, long alignment) {
    this.bytes = bytes;
    this.alignment = alignment;
  }

  /**
   * Returns starts and ends in turn: of a stretch of one chunk, or of whole chunks.
   *
   * @param room by how much the heap may still grow; far below 0 if it may not
   */
  long[] cheapestOf(Collection<HeldChunk> chunks, long room) {
    List<Piece> releasable = new ArrayList<>();
    for (HeldChunk chunk : chunks) {
      List<Piece> pieces = piecesOf(chunk);
      tryStretches(pieces);
      if (!chunk.isPermanent()) {
        releasable.add(
            new Piece(chunk.start(), chunk.end(), pieces.stream().mapToLong(Piece::cost).sum()));
      }
    }
    // With room to spare, it is the source that has none.
    tryWholeChunks(releasable, room >= bytes ? 0 : room);
    return best;
  }

  private static List<Piece> piecesOf(HeldChunk chunk) {
    List<Piece> pieces = new ArrayList<>();
    chunk.forEach(
        (address, size, occupied) -> {
          Run run = occupied ? chunk.runAt(address) : null;
          pieces.add(
              new Piece(
                  address,
                  address + size,
                  run != null ? run.liveBytes() : occupied && chunk.isBlockAt(address) ? size : 0));
        });
    return pieces;
  }

  private void tryStretches(List<Piece> pieces) {
    long cost = 0;
    int first = 0;
    for (Piece last : pieces) {
      cost += last.cost;
      for (;
          first < pieces.size()
              && Alignments.fits(pieces.get(first).start, last.end, bytes, alignment);
          first++) {
        if (cost < bestCost) {
          bestCost = cost;
          best = new long[] {pieces.get(first).start, last.end};
        }
        cost -= pieces.get(first).cost;
      }
    }
  }

  private void tryWholeChunks(List<Piece> chunks, long room) {
    chunks.sort(
        Comparator.comparingDouble(chunk -> (double) chunk.cost / (chunk.end - chunk.start)));
    LongStream.Builder bounds = LongStream.builder();
    long cost = 0;
    long gained = room;
    for (int i = 0; i < chunks.size() && gained < bytes; i++) {
      bounds.add(chunks.get(i).start).add(chunks.get(i).end);
      cost += chunks.get(i).cost;
      gained += chunks.get(i).end - chunks.get(i).start;
    }
    if (gained >= bytes && cost < bestCost) {
      best = bounds.build().toArray();
    }
  }
}
