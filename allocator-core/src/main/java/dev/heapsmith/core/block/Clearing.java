package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Run;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A search for the cheapest memory to clear for a block. It is shown only a few times the block's
 * size, so that its work is in proportion to the request and never to the heap.
 */
final class Clearing {
  private static final int CHOICE = 4;
  private static final double OUT_OF_REACH = 0x1p48;

  /** For room that does not lie right above a block of about the same size. */
  private static final int LOOSE_PENALTY = 4;

  /** So that even a small request has a few pages to choose from. */
  private static final long LEAST_SCANNED = 256 * 1024;

  /** An occupied range, a gap or a whole chunk, with what it costs to clear. */
  private record Piece(long start, long end, double cost) {}

  private final long bytes;
  private final long alignment;
  private final boolean toMove;
  private final List<Piece> wholeChunks = new ArrayList<>();
  private long leftToScan;
  private List<Span> best = List.of();
  private double bestCost = Double.MAX_VALUE;

  /** {@code toMove} says whether the blocks in the way are to be moved, and not evicted. */
  Clearing(long bytes, long alignment, boolean toMove) {
    this.bytes = bytes;
    this.alignment = alignment;
    this.toMove = toMove;
    leftToScan = Math.max(LEAST_SCANNED, CHOICE * (bytes + alignment));
  }

  /** Looks at the chunks from an address up, and round again. Returns where it has stopped. */
  long scan(Memory memory, long cursor) {
    long next = cursor;
    Set<Long> starts = new HashSet<>();
    for (HeldChunk chunk; leftToScan > 0 && (chunk = memory.chunkFrom(next)) != null; ) {
      // A chunk that is not much larger than the block is seen whole, as it might have to go whole.
      long from = chunk.contains(next) && chunk.size() > CHOICE * bytes ? next : chunk.start();
      if (!starts.add(from)) {
        break;
      }
      next = scan(chunk, from);
    }
    return next;
  }

  /** Looks at a chunk from an address up, and returns where it has stopped. */
  long scan(HeldChunk chunk, long from) {
    List<Piece> pieces = new ArrayList<>();
    // The address may lie inside a block by now.
    long address = chunk.gapAt(from) > 0 || chunk.startsAt(from) ? from : from + chunk.sizeAt(from);
    long end = Math.min(chunk.end(), address + Math.max(leftToScan, CHOICE * (bytes + alignment)));
    for (long size; address < end; address += size) {
      long gap = chunk.gapAt(address);
      size = gap > 0 ? gap : chunk.sizeAt(address);
      pieces.add(new Piece(address, address + size, gap > 0 ? 0 : costOf(chunk, address, size)));
      // One block that is far larger than the request has shown it nothing.
      leftToScan -= Math.min(size, bytes);
    }
    tryStretches(pieces);
    if (from == chunk.start() && address == chunk.end() && !chunk.isPermanent()) {
      wholeChunks.add(new Piece(from, address, pieces.stream().mapToDouble(Piece::cost).sum()));
    }
    return address;
  }

  // A block that is to move needs a gap of its size, and wide gaps are rare in a full heap.
  private double costOf(HeldChunk chunk, long address, long size) {
    if (chunk.isHidden(address)) {
      // Another thread is clearing or purging it.
      return OUT_OF_REACH;
    }
    Run run = chunk.runAt(address);
    long blocks = run != null ? run.liveBlocks() : 1;
    double each = run != null ? run.stride : size;
    return blocks * each * (toMove ? each : 1);
  }

  /**
   * Returns a stretch of one chunk, or whole chunks, or nothing.
   *
   * @param room by how much the heap may still grow; far below 0 if it may not
   */
  List<Span> cheapest(long room) {
    // With room to spare, it is the source that has none.
    tryWholeChunks(room >= bytes ? 0 : room);
    return best;
  }

  private void tryStretches(List<Piece> pieces) {
    double cost = 0;
    int first = 0;
    for (Piece last : pieces) {
      cost += last.cost;
      for (;
          first < pieces.size()
              && Alignments.fits(pieces.get(first).start, last.end, bytes, alignment);
          first++) {
        // Blocks that are put anywhere leave gaps between them that hold no other: a quarter of
        // all.
        boolean isSnug = first == 0 || pieces.get(first - 1).cost >= (double) bytes * bytes / 4;
        double weighted = toMove && !isSnug ? LOOSE_PENALTY * cost : cost;
        if (weighted < bestCost) {
          bestCost = weighted;
          best = List.of(new Span(pieces.get(first).start, last.end));
        }
        cost -= pieces.get(first).cost;
      }
    }
  }

  private void tryWholeChunks(long room) {
    wholeChunks.sort(Comparator.comparingDouble(chunk -> chunk.cost / (chunk.end - chunk.start)));
    List<Span> spans = new ArrayList<>();
    double cost = 0;
    long gained = room;
    for (int i = 0; i < wholeChunks.size() && gained < bytes; i++) {
      Piece chunk = wholeChunks.get(i);
      spans.add(new Span(chunk.start, chunk.end));
      cost += chunk.cost;
      gained += chunk.end - chunk.start;
    }
    if (gained >= bytes && cost < bestCost) {
      best = spans;
    }
  }
}
