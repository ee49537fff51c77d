package dev.heapsmith.cli.trace;

/** A trace cannot be read. The message names the file, the line and the cause. */
public final class TraceException extends RuntimeException {
  private static final long serialVersionUID = 1;

  TraceException(String message) {
    super(message);
  }
}
