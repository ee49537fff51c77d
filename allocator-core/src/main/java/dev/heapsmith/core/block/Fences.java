package dev.heapsmith.core.block;

import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.source.Contiguous;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/**
 * Chooses room to clear, and keeps requests out of it while its blocks leave. The lock of the
 * {@link Space} guards it.
 */
final class Fences {
  private final Memory memory;
  private final Space space;
  private final List<Fence> standing = new ArrayList<>();

  /** Where the next search begins, so that each looks at other memory. */
  private long cursor;

  Fences(Memory memory, Space space) {
    this.memory = memory;
    this.space = space;
  }

  /**
   * Returns the cheapest room among the next few chunks, and looks further only if those have none.
   * Returns null if no chunk has.
   */
  @Nullable List<Span> choose(
      long bytes, long alignment, Clearing.Means means, NavigableSet<Long> stuck) {
    Contiguous region = memory.contiguousSource();
    long regionEnd = region == null ? 0 : region.prepareFor(bytes + alignment);
    return space.<@Nullable List<Span>>change(
        _ -> {
          for (long reach = Clearing.firstReach(bytes + alignment); ; reach *= Clearing.CHOICE) {
            Clearing clearing = new Clearing(bytes, alignment, means, stuck, reach);
            cursor = clearing.scan(memory, cursor);
            List<Span> spans =
                clearing.cheapest(
                    memory.isFrozen() ? Long.MAX_VALUE : memory.bytesToExchangeFor(bytes),
                    region,
                    regionEnd);
            if (spans != null || clearing.hasSeenAll()) {
              return spans;
            }
          }
        });
  }

  /** Returns the starts of the blocks and the runs in some spans. */
  long[] rangesIn(List<Span> spans) {
    return space.change(
        _ ->
            Span.piecesOf(spans, memory).stream()
                .filter(piece -> !piece.isGap() && !piece.chunk().isHidden(piece.start()))
                .mapToLong(Span.Piece::start)
                .toArray());
  }

  Fence putUp(List<Span> spans) {
    return space.change(
        _ -> {
          Fence fence = new Fence(spans);
          fence.lifting = _ -> takeDown(fence);
          standing.add(fence);
          for (Span.Piece piece : Span.piecesOf(spans, memory)) {
            if (piece.isGap()) {
              fence.hidden.add(piece.start());
              space.hideGap(piece.chunk(), piece.start(), piece.size());
            }
          }
          return fence;
        });
  }

  /**
   * Takes over a block that is being freed, if it lies behind a fence. The caller then hides it.
   */
  boolean absorb(long address) {
    for (int i = 0; i < standing.size(); i++) {
      if (Span.anyContains(standing.get(i).spans, address)) {
        standing.get(i).hidden.add(address);
        return true;
      }
    }
    return false;
  }

  void lift(Fence fence) {
    space.change(fence.lifting);
  }

  /** If it no longer stands, it was claimed, or a repair has freed what it hid. */
  private Fence takeDown(Fence fence) {
    if (standing.remove(fence)) {
      fence.hidden.build().sorted().forEach(space::freeHidden);
    }
    return fence;
  }

  /** Lifts the fence that the calling thread has claimed, and returns whether there was one. */
  boolean liftClaimed() {
    for (int i = 0; i < standing.size(); i++) {
      if (standing.get(i).claimant == Thread.currentThread()) {
        lift(standing.get(i));
        return true;
      }
    }
    return false;
  }

  /** Forgets all fences, for a repair that frees what they hid. */
  void clear() {
    standing.clear();
  }
}
