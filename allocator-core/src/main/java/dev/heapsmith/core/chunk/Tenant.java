package dev.heapsmith.core.chunk;

/** A user of a heap's chunks, as {@link Chunks} sees it. This is the only way that calls go up. */
public interface Tenant {
  /** How badly memory is wanted. */
  enum Need {
    /** Half a purge delay has passed: give up what has gone unused. */
    TIME,
    /** The heap is about to grow: give up what is cheap to reach. */
    GROWTH,
    /** A request is about to fail: give up everything, and hoard no more for a while. */
    SHORTAGE,
    /** The heap is being trimmed: give up everything. */
    TRIM
  }

  /** Gives up hoarded memory. No lock is held. */
  default void giveUp(Need need) {}

  // The rest run under the heap's lock.

  /** Derives all records from the ledgers and marks, because a change was cut short. */
  default void repair() {}

  /** Stops using an empty chunk. */
  default void detach(HeldChunk chunk) {}

  /**
   * Takes the next hole from an address up out of use, and notes it in the chunk, if there is one.
   */
  default void claimHole(HeldChunk chunk, long from) {}

  /** Undoes {@link #claimHole}. It may be asked twice. */
  default void reopenHole(HeldChunk chunk) {}

  /** Returns how many blocks were ever freed. */
  default long frees() {
    return 0;
  }
}
