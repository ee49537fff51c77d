package dev.heapsmith.core;

/**
 * The chunk that a heap would like, and how far it can be cut down.
 *
 * @param unit what every size is a multiple of
 */
record ChunkRequest(long minimum, long wanted, long unit, long alignment) {
  /** Tells whether the chunk would serve several requests like the one that it is for. */
  boolean isShareable() {
    return minimum <= wanted / 4;
  }

  /** Returns the largest size that serves within {@code room}, or else the minimum. */
  long cutTo(long room) {
    return Math.max(minimum, Math.min(wanted, room) / unit * unit);
  }
}
