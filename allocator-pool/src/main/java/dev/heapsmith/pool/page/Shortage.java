package dev.heapsmith.pool.page;


/**
 * A heap that lives at its limit. After a refusal, no cache gets a page for a while, so the next
 * refusal has no cache to drain. The heap's lock guards it.
 */
final class Shortage {
  private static final int ALLOCATIONS_TO_RECOVER = 4096;

  private int allocationsLeft;

  /** With no lock, this is a hint. */
  boolean lasts() {
    return allocationsLeft > 0;
  }

  void begin() {
    allocationsLeft = ALLOCATIONS_TO_RECOVER;
  }

  void noteServed() {
    allocationsLeft = Math.max(0, allocationsLeft - 1);
  }
}
