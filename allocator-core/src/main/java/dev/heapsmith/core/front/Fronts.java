package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.NestedSource;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The one place that tells a heap built on core from any other. Both work everywhere; ours need
 * fewer steps.
 */
public final class Fronts {
  private Fronts() {}

  static @Nullable Front of(Heap heap) {
    return heap instanceof Front front ? front : null;
  }

  /** Returns a heap itself, or with a front before it if it has none. */
  static Front adapt(HeapConfig config, Heap heap) {
    Front front = of(heap);
    if (front == null) {
      front = new Front(config, new InnerHeap(config, _ -> heap, UnaryOperator.identity())) {};
      front.store.configure(config);
    }
    return front;
  }

  /** Returns the chunks under all of a heap's decorators, or null if it was not built on core. */
  public static @Nullable Chunks chunksOf(Heap heap) {
    Front front = of(heap);
    return front == null ? null : front.store.chunks();
  }

  /** Returns the source that draws on a heap. */
  public static MemorySource sourceIn(Heap parent) {
    Front front = of(parent);
    return NestedSource.of(
        parent, chunksOf(parent), front == null ? Alignments.MAX_SIZE : front.store.blockLimit());
  }

  /** Returns an alignment that every block of a heap is known to have. */
  public static long naturalAlignment(Heap heap) {
    Front front = of(heap);
    return front == null ? 1 : front.store.naturalAlignment();
  }

  /** Finds a decorator of a given class: the heap itself, or one inside it. */
  public static <H extends Heap> Optional<H> unwrap(Heap heap, Class<H> type) {
    if (type.isInstance(heap)) {
      return Optional.of(type.cast(heap));
    }
    Front front = of(heap);
    return front != null && front.store instanceof InnerHeap inner
        ? unwrap(inner.heap, type)
        : Optional.empty();
  }

  /** See {@link Front#reach}. The caller keeps the heap reachable until it has used the result. */
  public static MemorySegment reach(Heap heap, long address, long offset, long bytes) {
    Front front = of(heap);
    return front != null
        ? front.reach(address, offset, bytes)
        : heap.segment(address).asSlice(offset, bytes);
  }

  /**
   * Throws {@link IllegalArgumentException} for a negative size, or an alignment that is no power
   * of two.
   */
  public static void checkRequest(long size, long alignment) {
    checkArgument(size >= 0, "size %s is negative", size);
    checkArgument(
        LongMath.isPowerOfTwo(alignment), "alignment %s is not a power of two", alignment);
  }

  /** Repeats an attempt for as long as a heap's handler asks. Returns 0 for {@code RETURN_NULL}. */
  public static long withHandler(Front heap, long size, LongSupplier attempt) {
    try {
      return attempt.getAsLong();
    } catch (Refusal refusal) {
      return heap.failures.recover(heap, refusal, size, true, attempt);
    }
  }

  /** Has the next {@link Heap#relocate} choose anew what to empty. */
  public static void replanCompaction(Heap heap) {
    Front front = of(heap);
    if (front != null) {
      front.store.replanCompaction();
    }
  }

  /** Zeroes part of a live block, leaving untouched pages so. */
  public static void clear(Heap heap, long address, long offset, long bytes) {
    Front front = of(heap);
    if (front != null) {
      front.clear(address, offset, bytes);
    } else {
      Bulk.clear(heap.segment(address), offset, bytes);
    }
  }
}
