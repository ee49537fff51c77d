package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;

/**
 * Decides what happens when a heap cannot serve a request.
 *
 * <p>It runs on the caller's thread with no lock of the heap held, after caches have been drained.
 * It may free, allocate, reconfigure or close. A request that fails inside it throws, and does not
 * enter it again.
 */
@FunctionalInterface
public interface HeapErrorHandler {
  /** A handler's answer. */
  enum Action {
    /** Give the caller 0 or {@link MemorySegment#NULL}. */
    RETURN_NULL,
    /** Throw {@link HeapExhaustedException}. */
    THROW,
    /** Repeat the request. Throws after 1,000 tries in a row with nothing freed or reconfigured. */
    TRY_AGAIN
  }

  /** Answers one failed attempt. */
  Action onFailure(AllocationFailure failure);

  /**
   * Returns a handler that evicts until the request fits, and throws when nothing is left. It
   * evicts nothing for a request that could never fit.
   *
   * @param evictOne frees something and returns true, or returns false
   */
  static HeapErrorHandler evicting(BooleanSupplier evictOne) {
    return new Eviction(requireNonNull(evictOne, "evictOne"), null);
  }

  /**
   * Returns a handler that evicts in the cache's own order until the request's bytes are free, and
   * then, if they do not lie together, the {@linkplain AllocationFailure#victims victims}.
   *
   * @param evictOne frees something and returns true, or returns false
   * @param evictBlock frees the block at an address, unless that is not the cache's to free
   */
  static HeapErrorHandler evicting(BooleanSupplier evictOne, LongConsumer evictBlock) {
    return new Eviction(
        requireNonNull(evictOne, "evictOne"), requireNonNull(evictBlock, "evictBlock"));
  }
}
