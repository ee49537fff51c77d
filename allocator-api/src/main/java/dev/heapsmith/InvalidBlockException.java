package dev.heapsmith;

/** An address or segment is not the start of a live block of the heap that was given it. */
public final class InvalidBlockException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** Reports a refused address. */
  public InvalidBlockException(String message) {
    super(message);
  }
}
