package dev.heapsmith.core.block;

import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.chunk.HeldChunk;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Which chunks {@code relocate} is to empty.
 *
 * @param byWorth all chunks in the order in which it would rather keep them: full ones, and then
 *     small ones
 * @param toEmpty as many of the last as the others have room to take in
 * @param roomLeft what that leaves of their room, which the next plan may count on
 */
record CompactionPlan(List<HeldChunk> byWorth, List<HeldChunk> toEmpty, long roomLeft) {
  /** A plan is for this many chunks, so that making one takes no longer in a larger heap. */
  static final int CHUNKS = 32;

  /** Gaps cannot all be filled, so a plan leaves this fraction of them over. */
  private static final int MARGIN_DIVISOR = 8;

  static CompactionPlan of(
      List<HeldChunk> chunks, Predicate<HeldChunk> mustStay, long roomElsewhere) {
    Map<HeldChunk, Long> worth =
        chunks.stream()
            .collect(
                Collectors.toMap(
                    Function.identity(),
                    chunk -> mustStay.test(chunk) ? Integer.MAX_VALUE : worthOf(chunk)));
    List<HeldChunk> byWorth =
        chunks.stream()
            .sorted(
                Comparator.<HeldChunk>comparingLong(chunk -> -worth.getOrDefault(chunk, 0L))
                    .thenComparingLong(Chunk::size))
            .toList();
    long room =
        roomElsewhere
            + chunks.stream()
                .filter(HeldChunk::isPlaced)
                .mapToLong(chunk -> chunk.size() - chunk.occupied())
                .sum();
    List<HeldChunk> toEmpty = new ArrayList<>();
    for (HeldChunk chunk : byWorth.reversed()) {
      long cost = chunk.size() + chunk.occupied() / MARGIN_DIVISOR;
      if (chunk.isPlaced() && !mustStay.test(chunk) && cost <= room) {
        room -= cost;
        toEmpty.add(chunk);
      }
    }
    return new CompactionPlan(byWorth, toEmpty, room);
  }

  /** Returns how many quarters of a chunk are live, up to three. */
  private static long worthOf(HeldChunk chunk) {
    long unused =
        chunk.runs().stream().mapToLong(run -> run.bytes - run.liveBlocks() * run.stride).sum();
    return Math.min(3, 4 * (chunk.occupied() - unused) / chunk.size());
  }
}
