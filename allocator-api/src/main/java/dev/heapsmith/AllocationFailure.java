package dev.heapsmith;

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

  private final Heap heap;
  private final long size;
  private final long alignment;
  private final int attempt;
  private final Reason reason;

  /** Describes a failure; for heaps, and for tests of handlers. */
  public AllocationFailure(Heap heap, long size, long alignment, int attempt, Reason reason) {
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

  @Override
  public String toString() {
    return "heap '%s' cannot allocate %s bytes aligned to %s (%s, attempt %s)"
        .formatted(heap.config().name(), size, alignment, reason, attempt);
  }
}
