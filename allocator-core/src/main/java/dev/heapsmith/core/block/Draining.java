package dev.heapsmith.core.block;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.Chunk;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Chooses the chunks that {@code relocate} is to empty, and takes them from the placement. The lock
 * of the {@link Space} guards it.
 */
public final class Draining {

  /** A plan is for this many chunks, so that making one takes no longer in a larger heap. */
  private static final int CHUNKS = 32;

  /** Gaps cannot all be filled, so a plan leaves this fraction of them over. */
  private static final int MARGIN_DIVISOR = 8;

  private final Memory memory;
  private final Space space;

  private long lastRound;

  /** What the plans of that round have left of the room in the chunks that stay. */
  private long room;

  Draining(Memory memory, Space space) {
    this.memory = memory;
    this.space = space;
  }

  /**
   * Chooses the chunks to empty, of those near a block: as many as the others have room to take in.
   * Returns all that are near in the order in which it would rather keep them: full ones, and then
   * small ones.
   */
  @CanIgnoreReturnValue
  public List<HeldChunk> plan(long address, long round, boolean stays) {
    return space.change(placement -> plan(placement, address, round, stays));
  }

  private List<HeldChunk> plan(
      CheckedPlacement placement, long address, long round, boolean stays) {
    Predicate<HeldChunk> mustStay =
        chunk -> !memory.canSpare(chunk) || (stays && chunk.contains(address));
    List<HeldChunk> chunks =
        byWorth(
            memory.chunksNear(address, CHUNKS).stream()
                .filter(chunk -> chunk.isInUse() && chunk.plannedIn() != round)
                .toList(),
            mustStay);
    room = round == lastRound ? room : 0;
    lastRound = round;
    for (HeldChunk chunk : chunks) {
      chunk.setPlannedIn(round);
      if (!chunk.large) {
        placement.open(chunk);
      }
      room += chunk.isPlaced() ? chunk.size() - chunk.occupied() : 0;
    }
    for (HeldChunk chunk : chunks.reversed()) {
      long cost = chunk.size() + chunk.occupied() / MARGIN_DIVISOR;
      if (chunk.isPlaced() && !mustStay.test(chunk) && cost <= room) {
        room -= cost;
        placement.withdraw(chunk);
        placement.noteGapsIn(chunk);
      }
    }
    return chunks;
  }

  private static List<HeldChunk> byWorth(List<HeldChunk> chunks, Predicate<HeldChunk> mustStay) {
    Map<HeldChunk, Long> worth = new HashMap<>();
    chunks.forEach(
        chunk -> worth.put(chunk, mustStay.test(chunk) ? Integer.MAX_VALUE : worthOf(chunk)));
    return chunks.stream()
        .sorted(
            Comparator.<HeldChunk>comparingLong(chunk -> -worth.getOrDefault(chunk, 0L))
                .thenComparingLong(Chunk::size))
        .toList();
  }

  /** Returns how many quarters of a chunk are live, up to three. */
  private static long worthOf(HeldChunk chunk) {
    long unused =
        chunk.runs().stream().mapToLong(run -> run.bytes - run.liveBlocks() * run.stride).sum();
    return Math.min(3, 4 * (chunk.occupied() - unused) / chunk.size());
  }

  /**
   * A range that fits no gap keeps its chunk in use. Once there is room beside it for its like, the
   * chunk takes blocks again. Otherwise each such range could keep a chunk to itself.
   */
  public void noteStuck(long address, long bytes) {
    space.change(
        placement -> {
          HeldChunk chunk = memory.find(address);
          if (chunk != null && !chunk.large && chunk.gapAt(address + bytes) >= bytes) {
            placement.open(chunk);
          }
          return chunk;
        });
  }

  /** See {@link Blocks#takeBetter}. With no lock, whether a chunk is being emptied is a hint. */
  long takeBetter(long address) {
    long bytes = space.sizeOf(address);
    HeldChunk chunk = memory.find(address);
    if (chunk == null || chunk.isPlaced() || bytes > memory.largestOrdinaryBlock()) {
      return 0;
    }
    long target = space.take(bytes, space.alignmentOf(address), Effort.COMPACTING);
    if (target == 0) {
      noteStuck(address, bytes);
    }
    return target;
  }
}
