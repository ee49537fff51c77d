package dev.heapsmith.core.tagged;

/** Which part of a larger free block the caller gets. */
public enum Split {
  /** The higher part. */
  TOP_DOWN,
  /** The lower part, which leaves the block room to grow in place. */
  BOTTOM_UP
}
