package dev.heapsmith.pool.page;

import dev.heapsmith.core.chunk.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * A heap that lives at its limit. After a refusal, no cache gets a page for a while, so the next
 * refusal has no cache to drain. And while no memory has come free, that is known without a search.
 * The heap's lock guards it.
 */
final class Shortage {
  private static final int ALLOCATIONS_TO_RECOVER = 4096;

  private int allocationsLeft;
  private @Nullable Refusal refusal;
  private long refusedBytes;
  private long prospectsThen;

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

  void remember(Refusal latest, long bytes, long prospects) {
    refusal = latest;
    refusedBytes = bytes;
    prospectsThen = prospects;
  }

  /** Returns the refusal that a request for new memory is sure to meet, or null. */
  @Nullable Refusal certainRefusal(long bytes, long prospects) {
    return prospects == prospectsThen && bytes >= refusedBytes ? refusal : null;
  }
}
