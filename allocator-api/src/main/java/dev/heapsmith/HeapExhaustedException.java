package dev.heapsmith;

import org.jspecify.annotations.Nullable;

/** A heap could not serve a request. It is unchanged, and stays usable. */
public final class HeapExhaustedException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final AllocationFailure.Reason reason;
  private final long alignment;

  /** Reports a failure, with what the source threw, if anything, as the cause. */
  public HeapExhaustedException(
      AllocationFailure failure, String detail, @Nullable Throwable cause) {
    super(failure + ": " + detail, cause);
    this.reason = failure.reason();
    this.alignment = failure.alignment();
  }

  /** Returns why the request failed. */
  public AllocationFailure.Reason reason() {
    return reason;
  }

  /** Returns the alignment that the block needed. */
  public long alignment() {
    return alignment;
  }
}
