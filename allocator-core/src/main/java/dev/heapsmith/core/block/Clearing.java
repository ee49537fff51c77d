package dev.heapsmith.core.block;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Run;
import dev.heapsmith.core.source.Contiguous;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One search for the memory that is cheapest to clear for a block: a stretch of one chunk, or whole
 * chunks whose release lets the heap fetch a new one. It looks only so far (its <i>reach</i>), so
 * that its work is in proportion to the request and not to the heap.
 */
final class Clearing {
  /** What becomes of the blocks that are in the way. */
  enum Means {
    EVICTING,
    MOVING
  }

  /** A first search looks at this many times the block's size. */
  static final int CHOICE = 4;

  /** So that even a small request has a few pages to choose from. */
  private static final long LEAST_REACH = 128 * 1024;

  /** The cost of what cannot be cleared, such as a pinned block. */
  private static final double STUCK = Double.POSITIVE_INFINITY;

  /**
   * Multiplies the cost of room that does not lie right above a block of at least half the size.
   */
  private static final int LOOSE_PENALTY = 4;

  /** Some addresses, with what it costs to clear them. */
  private record Piece(long start, long end, double cost) {
    long size() {
      return end - start;
    }

    Span span() {
      return new Span(start, end);
    }
  }

  /** The neighbours in a list from {@code first} up to {@code end}. */
  private record Window(int first, int end, double cost) {}

  private final long bytes;
  private final long alignment;
  private final Means means;
  private final NavigableSet<Long> stuck;
  private final List<Piece> wholeChunks = new ArrayList<>();
  private long leftToScan;
  private @Nullable Piece bestStretch;

  /**
   * Prepares to look at {@code reach} bytes. No room may hold one of the {@code stuck} addresses.
   */
  Clearing(long bytes, long alignment, Means means, NavigableSet<Long> stuck, long reach) {
    this.bytes = bytes;
    this.alignment = alignment;
    this.means = means;
    this.stuck = stuck;
    leftToScan = reach;
  }

  static long firstReach(long bytes) {
    return Math.max(LEAST_REACH, CHOICE * bytes);
  }

  /** Tells whether the scan has ended because nothing was left to see. */
  boolean hasSeenAll() {
    return leftToScan > 0;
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
    long address =
        chunk.forEach(
            from,
            from + Math.max(leftToScan, CHOICE * (bytes + alignment)),
            (start, size, occupied) -> {
              if (occupied) {
                addRange(pieces, chunk, start, start + size);
              } else {
                pieces.add(new Piece(start, start + size, 0));
              }
              // A huge block or gap is only one candidate, so it must not use up the reach.
              leftToScan -= Math.min(size, bytes);
            });
    Window window = cheapestWindow(pieces, bytes, alignment, means == Means.MOVING);
    if (window != null && (bestStretch == null || window.cost < bestStretch.cost)) {
      bestStretch =
          new Piece(pieces.get(window.first).start, pieces.get(window.end - 1).end, window.cost);
    }
    if (from == chunk.start() && address == chunk.end()) {
      wholeChunks.add(new Piece(from, address, pieces.stream().mapToDouble(Piece::cost).sum()));
    }
    return address;
  }

  /** Adds a block, or a page of slots. A stuck slot cuts its page in two. */
  private void addRange(List<Piece> pieces, HeldChunk chunk, long start, long end) {
    Run run = chunk.runAt(start);
    long stride = run != null ? run.stride : end - start;
    // A block that is to move needs a gap of its size, and wide gaps are rare in a full heap.
    double each = means == Means.MOVING ? (double) stride * stride : stride;
    double perByte = each * (run != null ? run.liveBlocks() : 1) / (end - start);
    long from = start;
    for (Long at; from < end && (at = stuck.ceiling(from)) != null && at < end; ) {
      long block = at - (at - start) % stride;
      if (block > from) {
        pieces.add(new Piece(from, block, perByte * (block - from)));
      }
      from = block + stride;
      pieces.add(new Piece(block, from, STUCK));
    }
    if (from < end) {
      // The quick lists are empty, so a hidden range lies behind a fence, unless it is a hole that
      // is being purged. That is free in a moment.
      boolean isTaken = chunk.isHidden(start) && start != chunk.hole();
      pieces.add(new Piece(from, end, isTaken ? STUCK : perByte * (end - from)));
    }
  }

  /**
   * Returns the cheapest room that it has seen, or null if there is none.
   *
   * @param needed the bytes of chunks that must go back before a new one can be had
   * @param region the source, if those must also leave a stretch of it free below {@code regionEnd}
   */
  @Nullable List<Span> cheapest(long needed, @Nullable Contiguous region, long regionEnd) {
    List<Piece> chunks = chunksToExchange(needed, region, regionEnd);
    if (chunks != null
        && (bestStretch == null
            || chunks.stream().mapToDouble(Piece::cost).sum() < bestStretch.cost)) {
      return chunks.stream()
          .sorted(Comparator.comparingLong(Piece::start))
          .map(Piece::span)
          .toList();
    }
    return bestStretch == null ? null : List.of(bestStretch.span());
  }

  private @Nullable List<Piece> chunksToExchange(
      long needed, @Nullable Contiguous region, long regionEnd) {
    wholeChunks.sort(Comparator.comparingLong(Piece::start));
    List<Piece> neighbours = region == null ? List.of() : chunksUnderAStretchOf(region, regionEnd);
    if (neighbours == null) {
      return null;
    }
    Set<Piece> chosen = new HashSet<>(neighbours);
    List<Piece> others =
        wholeChunks.stream()
            .filter(chunk -> chunk.cost < STUCK && !chosen.contains(chunk))
            .toList();
    long lacking = needed - neighbours.stream().mapToLong(Piece::size).sum();
    // These are neighbours too if they can be, for a user's source that deals out a region.
    Window window =
        lacking <= 0 ? new Window(0, 0, 0) : cheapestWindow(endToEnd(others), lacking, 1, false);
    return window == null
        ? null
        : Stream.concat(neighbours.stream(), others.subList(window.first, window.end).stream())
            .toList();
  }

  /** Returns the chunks that must go for a region to have the block's bytes free in one piece. */
  private @Nullable List<Piece> chunksUnderAStretchOf(Contiguous region, long regionEnd) {
    List<Piece> pieces = new ArrayList<>();
    for (Piece chunk : wholeChunks) {
      long reached = pieces.isEmpty() ? 0 : pieces.getLast().end;
      pieces.add(new Piece(Math.max(reached, region.freeBelow(chunk.start)), chunk.start, 0));
      pieces.add(chunk);
      pieces.add(new Piece(chunk.end, region.freeAbove(chunk.end), 0));
    }
    List<Piece> usable =
        pieces.stream()
            .filter(piece -> piece.start < regionEnd)
            .map(piece -> new Piece(piece.start, Math.min(piece.end, regionEnd), piece.cost))
            .toList();
    Window window = cheapestWindow(usable, bytes, Math.max(alignment, Alignments.GRANULE), false);
    // Every third piece is a chunk.
    return window == null
        ? null
        : wholeChunks.subList((window.first + 1) / 3, (window.end + 1) / 3);
  }

  /** Returns pieces of the same sizes and costs, with no addresses between them. */
  private static List<Piece> endToEnd(List<Piece> pieces) {
    List<Piece> joined = new ArrayList<>();
    for (Piece piece : pieces) {
      long start = joined.isEmpty() ? 0 : joined.getLast().end;
      joined.add(new Piece(start, start + piece.size(), piece.cost));
    }
    return joined;
  }

  /** Returns the cheapest pieces that touch one another and hold a block, or null if none do. */
  private static @Nullable Window cheapestWindow(
      List<Piece> pieces, long bytes, long alignment, boolean prefersSnug) {
    Window best = null;
    double cost = 0;
    for (int first = 0, end = 1; end <= pieces.size(); end++) {
      Piece last = pieces.get(end - 1);
      if (last.cost == STUCK || (end > 1 && pieces.get(end - 2).end != last.start)) {
        first = last.cost == STUCK ? end : end - 1;
        cost = 0;
      }
      cost += first < end ? last.cost : 0;
      for (;
          first < end && Alignments.fits(pieces.get(first).start, last.end, bytes, alignment);
          first++) {
        // Large blocks that are placed at random waste about a quarter of the space, in gaps too
        // narrow for another. So pack them together. To move a block costs its size squared, so
        // this asks whether the piece below is less than a block of half the size.
        boolean isLoose =
            prefersSnug && first > 0 && pieces.get(first - 1).cost < (double) bytes * bytes / 4;
        double weighted = isLoose ? LOOSE_PENALTY * cost : cost;
        if (best == null || weighted < best.cost) {
          best = new Window(first, end, weighted);
        }
        cost -= pieces.get(first).cost;
      }
    }
    return best;
  }
}
