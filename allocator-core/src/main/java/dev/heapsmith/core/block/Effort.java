package dev.heapsmith.core.block;

import dev.heapsmith.core.chunk.Search;

/** How hard to look for room in the chunks that a heap holds. */
public enum Effort {
  /**
   * For a block that is being moved: only the gaps that the placement has now. So it gets no idle
   * chunk, and none that is being emptied.
   */
  COMPACTING,
  USUAL,
  /**
   * The request fails otherwise, so a slow search is worth it, and a large block's chunk may be
   * shared.
   */
  LAST_RESORT;

  public static Effort of(Search search) {
    return search.isLastResort() ? LAST_RESORT : USUAL;
  }
}
