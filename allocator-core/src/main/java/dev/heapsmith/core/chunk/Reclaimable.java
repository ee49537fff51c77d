package dev.heapsmith.core.chunk;

/**
 * A layer that keeps free memory for reuse, and gives it up when asked. This is the only interface
 * through which a lower layer calls a higher one. No lock is held.
 */
public interface Reclaimable {
  /** Why the memory is wanted, which decides how much of it is to go. */
  enum Need {
    /** Half a purge delay has passed: give up what has gone unused. */
    TIME,
    /** A request has found no room: give up what can be had without stopping another thread. */
    REUSE,
    /**
     * The heap is about to take more from the system: give up what the idle rule does not allow.
     */
    GROWTH,
    /** A request is about to fail: give up everything. */
    SHORTAGE,
    /** The heap is being trimmed: give up everything, and drop the pages under holes. */
    TRIM
  }

  void reclaim(Need need);
}
