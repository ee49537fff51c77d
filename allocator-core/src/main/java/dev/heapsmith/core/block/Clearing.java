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
public final class Clearing {
  private static final int CHOICE = 4;
  private static final double OUT_OF_REACH = 0x1p48;

  /** For room that does not lie right above a block of about the same size. */
  private static final int LOOSE_PENALTY = 4;

  /** So that even a small request has a few pages to choose from. */
  private static final long LEAST_SCANNED = 128 * 1024;

  /** An occupied range, a gap or a whole chunk, with what it costs to clear. */
  private record Piece(long start, long end, double cost) {
    long size() {
      return end - start;
    }
  }

  private final long bytes;
  private final long alignment;
  private final boolean toMove;
  private final Set<Long> stuck;
  private final List<Piece> wholeChunks = new ArrayList<>();
  private long leftToScan;
  private List<Span> best = List.of();
  private double bestCost = Double.MAX_VALUE;

  private Clearing(long bytes, long alignment, boolean toMove, Set<Long> stuck) {
    this.bytes = bytes;
    this.alignment = alignment;
    this.toMove = toMove;
    this.stuck = stuck;
    leftToScan = Math.max(LEAST_SCANNED, CHOICE * (bytes + alignment));
  }

  /** Begins a search for room whose blocks are to be freed. */
  static Clearing byEvicting(long bytes, long alignment) {
    return new Clearing(bytes, alignment, false, Set.of());
  }

  /**
   * Begins a search for room whose blocks are to move, which the {@code stuck} ones are known not
   * to.
   */
  public static Clearing byMoving(long bytes, long alignment, Set<Long> stuck) {
    return new Clearing(bytes, alignment, true, stuck);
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
      next = scan(chunk, from, memory.givesWayTo(chunk, bytes));
    }
    return next;
  }

  /** Looks at a chunk from an address up, and returns where it has stopped. */
  long scan(HeldChunk chunk, long from, boolean mayGoWhole) {
    List<Piece> pieces = new ArrayList<>();
    long address =
        chunk.forEach(
            from,
            from + Math.max(leftToScan, CHOICE * (bytes + alignment)),
            (start, size, occupied) -> {
              pieces.add(new Piece(start, start + size, occupied ? costOf(chunk, start, size) : 0));
              // One block that is far larger than the request has shown it nothing.
              leftToScan -= Math.min(size, bytes);
            });
    tryStretches(pieces);
    if (from == chunk.start() && address == chunk.end() && mayGoWhole) {
      wholeChunks.add(new Piece(from, address, pieces.stream().mapToDouble(Piece::cost).sum()));
    }
    return address;
  }

  // A block that is to move needs a gap of its size, and wide gaps are rare in a full heap.
  private double costOf(HeldChunk chunk, long address, long size) {
    // What is hidden, another thread is clearing or purging.
    if (chunk.isHidden(address) || stuck.contains(address)) {
      return OUT_OF_REACH;
    }
    Run run = chunk.runAt(address);
    long blocks = run != null ? run.liveBlocks() : 1;
    double each = run != null ? run.stride : size;
    return blocks * each * (toMove ? each : 1);
  }

  /**
   * Like {@link #cheapest(long)}, for what must go back to the source before a heap can have a
   * chunk for the block.
   */
  List<Span> cheapest(Memory memory) {
    long room = memory.capacity() - memory.reservedBytes();
    // What is left of a region may be scattered. With room to spare, it is the source that has
    // none.
    boolean isLimit = room < bytes && memory.capacity() == memory.config().maxSize();
    return cheapest(
        memory.isFrozen()
            ? Long.MAX_VALUE
            : isLimit ? bytes - room : Math.min(bytes, memory.reservedBytes()));
  }

  /**
   * Returns a stretch of one chunk; or whole chunks, of {@code needed} bytes in all; or nothing.
   */
  List<Span> cheapest(long needed) {
    tryWholeChunks(needed);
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

  // Neighbours, because a region as the source must find the new chunk where they were.
  private void tryWholeChunks(long needed) {
    wholeChunks.sort(Comparator.comparingLong(Piece::start));
    double cost = 0;
    long gained = 0;
    for (int first = 0, end = 1; end <= wholeChunks.size(); end++) {
      cost += wholeChunks.get(end - 1).cost;
      gained += wholeChunks.get(end - 1).size();
      for (; first < end && gained >= needed; first++) {
        if (cost < bestCost) {
          bestCost = cost;
          best =
              wholeChunks.subList(first, end).stream()
                  .map(chunk -> new Span(chunk.start, chunk.end))
                  .toList();
        }
        cost -= wholeChunks.get(first).cost;
        gained -= wholeChunks.get(first).size();
      }
    }
  }
}
