package dev.heapsmith;

import java.util.List;
import java.util.function.Supplier;

/**
 * A request that a heap could not serve.
 *
 * @param heap the one that was asked, outside any decorators
 * @param size the bytes asked for
 * @param alignment what the block needs
 * @param attempt how often this request has failed, from 1
 * @param reason why it failed this time
 * @param victimFinder works out the {@link #victims}, only if a handler asks
 * @param childFinder works out the {@link #children}, likewise
 */
public record AllocationFailure(
    Heap heap,
    long size,
    long alignment,
    int attempt,
    Reason reason,
    Supplier<long[]> victimFinder,
    Supplier<List<Child>> childFinder) {
  /** Why a request failed. */
  public enum Reason {
    /** More memory would pass {@code max-size}. */
    LIMIT,
    /** The heap is frozen, and what it holds is in use. */
    FROZEN,
    /** The source gave nothing usable. */
    SOURCE,
    /** Freeing every block would not help. This wins over the other reasons. */
    TOO_LARGE
  }

  /** A heap that draws on the one that is full. */
  public record Child(Heap heap, long reservedBytes) {}

  /** Describes a failure; for heaps, and for tests of handlers. */
  public AllocationFailure(Heap heap, long size, long alignment, int attempt, Reason reason) {
    this(heap, size, alignment, attempt, reason, () -> new long[0], List::of);
  }

  /**
   * Returns live blocks whose freeing makes room for this request, or none if it finds none. They
   * are the cheapest in a few times the request's size, and each call looks elsewhere. Under a
   * decorator it walks the heap.
   */
  public long[] victims() {
    return reason == Reason.TOO_LARGE ? new long[0] : victimFinder.get();
  }

  /** Returns the open heaps that draw on this one, the largest holder first. */
  public List<Child> children() {
    return childFinder.get();
  }

  @Override
  public String toString() {
    return "heap '%s' cannot allocate %s bytes aligned to %s (%s, attempt %s)"
        .formatted(heap.config().name(), size, alignment, reason, attempt);
  }
}
