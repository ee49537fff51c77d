package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import java.lang.foreign.MemorySegment;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * A heap in front of another. This one runs the error handler, so the handler sees the outer heap,
 * and only after the decorator has given up what it holds back.
 */
public abstract class DecoratingHeap extends AbstractHeap {
  /** The heap that holds the memory. */
  protected final Heap inner;

  private final UnaryOperator<HeapConfig> rewrite;
  private volatile boolean closed;

  /**
   * Creates the inner heap.
   *
   * @param rewrite makes the inner heap's configuration from this one's, now and at each change
   */
  protected DecoratingHeap(
      HeapConfig config, Function<HeapConfig, Heap> factory, UnaryOperator<HeapConfig> rewrite) {
    super(config);
    this.rewrite = outer -> rewrite.apply(outer).toBuilder().option("on-failure", "throw").build();
    this.inner = factory.apply(this.rewrite.apply(config));
  }

  /** Finds a decorator of a given class: the heap itself, or one inside it. */
  protected static <H extends Heap> Optional<H> unwrap(Heap heap, Class<H> type) {
    if (type.isInstance(heap)) {
      return Optional.of(type.cast(heap));
    }
    return heap instanceof DecoratingHeap decorator
        ? unwrap(decorator.inner, type)
        : Optional.empty();
  }

  /** Gives a heap that was not built on core the hooks of one that was. */
  static AbstractHeap adapt(HeapConfig config, Heap foreign) {
    AbstractHeap heap = new DecoratingHeap(config, unused -> foreign, UnaryOperator.identity()) {};
    heap.apply(config);
    return heap;
  }

  @Override
  protected long take(long size, long alignment) throws Refusal {
    try {
      return inner instanceof AbstractHeap ours
          ? ours.take(size, alignment)
          : inner.malloc(size, alignment);
    } catch (HeapExhaustedException e) {
      throw refusal(e);
    }
  }

  @Override
  protected long resize(long address, long size) throws Refusal {
    try {
      return inner instanceof AbstractHeap ours
          ? ours.resize(address, size)
          : inner.realloc(address, size);
    } catch (HeapExhaustedException e) {
      throw refusal(e);
    }
  }

  private static Refusal refusal(HeapExhaustedException e) {
    return new Refusal(e.reason(), e.alignment(), "the inner heap refused", e);
  }

  @Override
  public void free(long address) {
    inner.free(address);
  }

  @Override
  public MemorySegment segment(long address) {
    return inner.segment(address);
  }

  @Override
  protected void apply(HeapConfig next) {
    HeapConfig rewritten = rewrite.apply(next);
    inner.reconfigure(
        builder -> {
          rewritten.options().forEach(builder::option);
          builder.source(MemorySources.configuredIn(rewritten));
        });
  }

  @Override
  protected long naturalAlignment() {
    return inner instanceof AbstractHeap ours ? ours.naturalAlignment() : Alignments.GRANULE;
  }

  @Override
  final long freeCount() {
    return heldBackCount()
        + (inner instanceof AbstractHeap ours ? ours.freeCount() : inner.stats().frees());
  }

  /** Returns how many frees were ever held back from the inner heap. */
  protected long heldBackCount() {
    return 0;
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
    return inner.stats().toBuilder().failures(failureCount()).build();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    inner.walk(visitor);
  }

  @Override
  public void verify() {
    inner.verify();
  }

  /** Runs a timer's work on the inner heap, unless only its callers may touch it. */
  protected final void intrude(Runnable work) {
    if (Lease.innermost(this) instanceof ChunkedHeap ours) {
      ours.housekeeper.intrude(work);
    } else if (config().threadSafe() && !closed) {
      work.run();
    }
  }

  /** Has what this decorator holds back given up when a heap that it is nested in runs short. */
  protected final void whenParentIsShort(Runnable giveUp) {
    if (Lease.innermost(this) instanceof ChunkedHeap ours) {
      ours.housekeeper.beforeRelieving(giveUp);
    }
  }

  /** Tells whether {@link #close} has succeeded. */
  protected final boolean isClosed() {
    return closed;
  }

  @Override
  protected final void checkOpen() {
    checkState(!closed, "%s is closed", this);
    if (inner instanceof AbstractHeap ours) {
      ours.checkOpen();
    }
  }

  @Override
  public void close() {
    try {
      inner.close();
    } catch (HeapCorruptedException closedWithDamage) {
      markClosed();
      throw closedWithDamage;
    }
    markClosed();
  }

  private void markClosed() {
    closed = true;
    runCloseActions();
  }
}
