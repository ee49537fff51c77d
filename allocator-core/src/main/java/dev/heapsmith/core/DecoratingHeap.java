package dev.heapsmith.core;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.front.Fronts;
import dev.heapsmith.core.front.InnerHeap;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A heap in front of another, to which it passes every call. This one runs the error handler, so
 * the handler sees the outer heap.
 *
 * <p>Every allocation comes through {@link #take}, every reallocation through {@link #resize}, and
 * every free through {@link #free(long)}. A decorator that changes addresses or sizes also
 * overrides {@link #segment}.
 */
public abstract class DecoratingHeap extends Front {
  /** The heap that holds the memory. */
  protected final Heap inner;

  private final boolean hasOwnSegments;

  /**
   * Creates the inner heap.
   *
   * @param rewrite makes the inner heap's configuration from this one's, now and at each change
   */
  protected DecoratingHeap(
      HeapConfig config, Function<HeapConfig, Heap> factory, UnaryOperator<HeapConfig> rewrite) {
    InnerHeap store = new InnerHeap(config, factory, rewrite);
    super(config, store);
    inner = store.heap;
    hasOwnSegments =
        Arrays.stream(getClass().getMethods())
            .anyMatch(
                method ->
                    method.getName().equals("segment")
                        && method.getDeclaringClass() != DecoratingHeap.class);
  }

  /** Finds a decorator of a given class: the heap itself, or one inside it. */
  protected static <H extends Heap> Optional<H> unwrap(Heap heap, Class<H> type) {
    return Fronts.unwrap(heap, type);
  }

  /**
   * Returns what {@link #take} or {@link #resize} throws to send a request to the error handler.
   */
  protected static RuntimeException refusal(
      AllocationFailure.Reason reason, long alignment, String detail) {
    return new Refusal(reason, alignment, detail);
  }

  /**
   * Allocates from the inner heap once, with checked arguments. What this throws must be let
   * through.
   */
  @Override
  protected long take(long size, long alignment) {
    return super.take(size, alignment);
  }

  /** Reallocates in the inner heap once. What this throws must be let through. */
  @Override
  protected long resize(long address, long size) {
    return super.resize(address, size);
  }

  @Override
  public MemorySegment segment(long address) {
    return inner.segment(address);
  }

  @Override
  public long sizeOf(long address) {
    return hasOwnSegments ? segment(address).byteSize() : inner.sizeOf(address);
  }

  @Override
  protected final MemorySegment reach(long address, long offset, long bytes) {
    return hasOwnSegments
        ? segment(address).asSlice(offset, bytes)
        : super.reach(address, offset, bytes);
  }

  /**
   * Moves nothing, as a decorator may keep records by address. One that does not can pass this on.
   */
  @Override
  public long relocate(long address) {
    sizeOf(address);
    checkNotInArena(address);
    return address;
  }
}
