package dev.heapsmith.core;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.SizeClassUsage;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.SystemSource;
import dev.heapsmith.spi.Option;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A heap in front of another, to which it passes every call. This one runs the error handler, so
 * the handler sees the outer heap, and only after the decorator has given up what it holds back.
 *
 * <p>Every allocation comes through {@link #take}, every reallocation through {@link #resize}, and
 * every free through {@link #free(long)}. A decorator that changes addresses or sizes also
 * overrides {@link #segment}.
 */
public abstract class DecoratingHeap extends Front {
  /** The heap that holds the memory. */
  protected final Heap inner;

  private final InnerHeap below;
  private final UnaryOperator<HeapConfig> rewrite;
  private final boolean hasOwnSegments;

  /**
   * Creates the inner heap.
   *
   * @param rewrite makes the inner heap's configuration from this one's, now and at each change
   */
  protected DecoratingHeap(
      HeapConfig config, Function<HeapConfig, Heap> factory, UnaryOperator<HeapConfig> rewrite) {
    InnerHeap made = new InnerHeap(factory.apply(throwing(rewrite.apply(config))));
    inner = made.heap();
    below = made;
    this.rewrite = rewrite;
    super(config, made);
    hasOwnSegments =
        Arrays.stream(getClass().getMethods())
            .anyMatch(
                method ->
                    method.getName().equals("segment")
                        && method.getDeclaringClass() != DecoratingHeap.class);
  }

  private static HeapConfig throwing(HeapConfig config) {
    return config.toBuilder().option("on-failure", "throw").build();
  }

  /** Finds a decorator of a given class: the heap itself, or one inside it. */
  protected static <H extends Heap> Optional<H> unwrap(Heap heap, Class<H> type) {
    if (type.isInstance(heap)) {
      return Optional.of(type.cast(heap));
    }
    return heap instanceof DecoratingHeap outer ? unwrap(outer.inner, type) : Optional.empty();
  }

  /**
   * Returns what {@link #take} or {@link #resize} throws to send a request to the error handler.
   */
  protected static RuntimeException refusal(
      AllocationFailure.Reason reason, long alignment, String detail) {
    return new Refusal(reason, alignment, detail);
  }

  /**
   * For a decorator that frees late: names what gives the blocks that it holds back to the inner
   * heap. Both run on any thread, with no lock of the heap held.
   *
   * @param freeAll runs before a request fails, here or in a heap that shares a parent, and at a
   *     trim
   * @param freeOld runs twice in each {@code purge-delay}
   */
  protected final void holdBlocksBack(Runnable freeAll, Runnable freeOld) {
    Memory memory = below.memory();
    if (memory != null) {
      memory.addLayer(
          need -> {
            if (need == Reclaimable.Need.SHORTAGE || need == Reclaimable.Need.TRIM) {
              freeAll.run();
            } else if (need == Reclaimable.Need.TIME) {
              freeOld.run();
            }
          });
    }
  }

  /**
   * Allocates from the inner heap once, with checked arguments. What this throws must be let
   * through.
   */
  @Override
  protected long take(long size, long alignment) {
    return below.take(size, alignment);
  }

  /** Reallocates in the inner heap once. What this throws must be let through. */
  @Override
  protected long resize(long address, long size) {
    checkNotHeld(address);
    return below.resize(address, size);
  }

  @Override
  public void free(long address) {
    checkNotHeld(address);
    inner.free(address);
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
    if (!hasOwnSegments) {
      return below.reach(address, offset, bytes);
    }
    MemorySegment block = segment(address);
    Objects.checkFromIndexSize(offset, bytes, block.byteSize());
    return block;
  }

  /**
   * Moves nothing, as a decorator may keep records by address. One that does not can pass this on.
   */
  @Override
  public long relocate(long address) {
    sizeOf(address);
    checkNotHeld(address);
    return address;
  }

  @Override
  protected final void configure(HeapConfig config) {
    HeapConfig rewritten = throwing(rewrite.apply(config));
    inner.reconfigure(
        builder -> {
          // A key that a failed change has set must go back to its default.
          for (Option<?> common : HeapConfig.commonOptions()) {
            if (!common.isFixed()) {
              builder.option(common.key(), common.defaultValue().orElseThrow());
            }
          }
          rewritten.options().forEach(builder::option);
          builder.source(rewritten.source().orElse(SystemSource.INSTANCE));
        });
  }

  @Override
  protected Runnable lease(boolean shared) {
    return below.lease(shared);
  }

  @Override
  public final void freeze() {
    inner.freeze();
  }

  @Override
  public final void unfreeze() {
    inner.unfreeze();
  }

  @Override
  public final boolean isFrozen() {
    return inner.isFrozen();
  }

  @Override
  public long trim() {
    return inner.trim();
  }

  @Override
  public HeapStats stats() {
    return withFailures(inner.stats().toBuilder());
  }

  @Override
  public final HeapProfile profile() {
    return inner.profile();
  }

  @Override
  public final List<SizeClassUsage> sizeClasses() {
    return inner.sizeClasses();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    inner.walk(visitor);
  }

  @Override
  public void verify() {
    inner.verify();
  }

  @Override
  public void close() {
    try {
      inner.close();
    } catch (HeapCorruptedException closedWithDamage) {
      noteClosed();
      throw closedWithDamage;
    }
    noteClosed();
  }
}
