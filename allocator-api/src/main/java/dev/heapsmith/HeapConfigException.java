package dev.heapsmith;

import org.jspecify.annotations.Nullable;

/** A configuration cannot be read or applied. The message says where, and what would be valid. */
public final class HeapConfigException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** Reports a bad configuration. */
  public HeapConfigException(String message) {
    super(message);
  }

  /** Reports a bad configuration with its cause. */
  public HeapConfigException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
