package dev.heapsmith.core.chunk;

import dev.heapsmith.AllocationFailure;
import org.jspecify.annotations.Nullable;

/** One attempt to allocate failed. The handler decides what follows; users never see this. */
public final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final AllocationFailure.Reason reason;
  private final long alignment;
  private boolean isInjected;

  /** Refuses a request of the given alignment; {@code detail} says what stood in the way. */
  public Refusal(AllocationFailure.Reason reason, long alignment, String detail) {
    this(reason, alignment, detail, null);
  }

  /** Refuses a request because of what a source or an inner heap threw. */
  public Refusal(
      AllocationFailure.Reason reason, long alignment, String detail, @Nullable Throwable cause) {
    // No stack trace: a cache that lives at its limit is refused all day.
    super(detail, cause, false, false);
    this.reason = reason;
    this.alignment = alignment;
  }

  /** Returns a failure that a test has asked for, and that must reach the handler. */
  public static Refusal injected(long alignment, String detail) {
    Refusal refusal = new Refusal(AllocationFailure.Reason.SOURCE, alignment, detail);
    refusal.isInjected = true;
    return refusal;
  }

  /** Returns why. */
  public AllocationFailure.Reason reason() {
    return reason;
  }

  public long alignment() {
    return alignment;
  }

  /** Tells whether freeing blocks could make another attempt succeed. */
  public boolean mayYieldToFrees() {
    return reason != AllocationFailure.Reason.TOO_LARGE && !isInjected;
  }
}
