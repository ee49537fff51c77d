package dev.heapsmith.core.block;

import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.chunk.HeldChunk;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Which chunks {@code relocate} is to empty.
 *
 * @param byWorth all chunks in the order in which it would rather keep them: full ones, and then
 *     small ones
 * @param toEmpty as many of the last as the others have room to take in
 */
record CompactionPlan(List<HeldChunk> byWorth, List<HeldChunk> toEmpty) {
  /** Gaps cannot all be filled, so a plan leaves this fraction of them over. */
  private static final int MARGIN_DIVISOR = 8;

  static CompactionPlan of(List<HeldChunk> chunks) {
    Map<HeldChunk, Long> worth =
        chunks.stream().collect(Collectors.toMap(Function.identity(), CompactionPlan::worthOf));
    List<HeldChunk> byWorth =
        chunks.stream()
            .sorted(
                Comparator.<HeldChunk>comparingLong(chunk -> -worth.getOrDefault(chunk, 0L))
                    .thenComparingLong(Chunk::size))
            .toList();
    long room =
        chunks.stream()
            .filter(HeldChunk::isPlaced)
            .mapToLong(chunk -> chunk.size() - chunk.occupied())
            .sum();
    List<HeldChunk> toEmpty = new ArrayList<>();
    for (HeldChunk chunk : byWorth.reversed()) {
      long cost = chunk.size() + chunk.occupied() / MARGIN_DIVISOR;
      if (chunk.isPlaced() && !chunk.isPermanent() && cost <= room) {
        room -= cost;
        toEmpty.add(chunk);
      }
    }
    return new CompactionPlan(byWorth, toEmpty);
  }

  /** Returns how many quarters of a chunk are live, up to three; or most of all if it must stay. */
  private static long worthOf(HeldChunk chunk) {
    long unused =
        chunk.runs().stream().mapToLong(run -> run.bytes - run.liveBlocks() * run.stride).sum();
    return chunk.isPermanent()
        ? Integer.MAX_VALUE
        : Math.min(3, 4 * (chunk.occupied() - unused) / chunk.size());
  }
}
