package dev.heapsmith.core.chunk;

import dev.heapsmith.core.source.AddressSpace;

/** How closely an idle chunk must match a block to be spent on it. */
enum Fit {
  /** The request fails otherwise. */
  ANY,
  /** The heap is far from its limit, so only a chunk that the block would pin is passed over. */
  LOOSE,
  /** The heap is near its limit, where blocks of one size must also leave little of it over. */
  TIGHT;

  /**
   * A chunk above the usual size is not spent on a block that is smaller by more than this factor.
   */
  private static final int WORST_RATIO = 64;

  boolean allows(HeldChunk chunk, long block) {
    if (this == ANY) {
      return true;
    } else if (chunk.large) {
      return chunk.size() - block <= chunk.size() / (this == LOOSE ? 2 : 16);
    }
    return !chunk.sizedForItsBlocks
        || (chunk.size() <= Math.max(AddressSpace.HUGE_PAGE, WORST_RATIO * block)
            && (this == LOOSE || chunk.size() % block <= chunk.size() / 12));
  }
}
