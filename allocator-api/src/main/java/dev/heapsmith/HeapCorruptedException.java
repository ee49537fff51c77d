package dev.heapsmith;

/** Something wrote where it had no block, or a heap's records disagree. */
public final class HeapCorruptedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Reports damage. */
  public HeapCorruptedException(String message) {
    super(message);
  }
}
