package dev.heapsmith;

import java.util.List;
import java.util.function.Supplier;

/** A request that a heap could not serve. */
public final class AllocationFailure {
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

  private final Supplier<long[]> victims;
  private final Supplier<List<Child>> children;
  private final Heap heap;
  private final long size;
  private final long alignment;
  private final int attempt;
  private final Reason reason;

  /** Describes a failure; for heaps, and for tests of handlers. */
  public AllocationFailure(Heap heap, long size, long alignment, int attempt, Reason reason) {
    this(heap, size, alignment, attempt, reason, () -> new long[0], List::of);
  }

  /** Describes a failure, with the answers that are only worked out if a handler asks. */
  public AllocationFailure(
      Heap heap,
      long size,
      long alignment,
      int attempt,
      Reason reason,
      Supplier<long[]> victims,
      Supplier<List<Child>> children) {
    this.victims = victims;
    this.children = children;
    this.heap = heap;
    this.size = size;
    this.alignment = alignment;
    this.attempt = attempt;
    this.reason = reason;
  }

  /** Returns the heap that was asked, outside any decorators. */
  public Heap heap() {
    return heap;
  }

  /** Returns the bytes asked for. */
  public long size() {
    return size;
  }

  /** Returns the alignment that the block needs. */
  public long alignment() {
    return alignment;
  }

  /** Returns how often this request has failed, from 1. */
  public int attempt() {
    return attempt;
  }

  /** Returns why it failed this time. */
  public Reason reason() {
    return reason;
  }

  /**
   * Returns live blocks whose freeing makes room for this request, or none if it finds none. They
   * are the cheapest in a few times the request's size, and each call looks elsewhere. Under a
   * decorator it walks the heap.
   */
  public long[] victims() {
    return reason == Reason.TOO_LARGE ? new long[0] : victims.get();
  }

  /** Returns the open heaps that draw on this one, the largest holder first. */
  public List<Child> children() {
    return children.get();
  }

  @Override
  public String toString() {
    return "heap '%s' cannot allocate %s bytes aligned to %s (%s, attempt %s)"
        .formatted(heap.config().name(), size, alignment, reason, attempt);
  }
}
