package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.chunk.SourceCalls;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.spi.Option;
import java.lang.foreign.MemorySegment;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Another heap, as the store of a decorator. It throws where it is full, so the decorator's front
 * runs the handler: that sees the outer heap, and only after the decorator has given up what it
 * holds back.
 */
public class InnerHeap implements Store {
  /** The heap as its factory made it. */
  public final Heap heap;

  /** The same, if it was built on core: then refusals need not pass through its handler. */
  private final @Nullable Front front;

  private final UnaryOperator<HeapConfig> rewrite;
  private volatile boolean closed;

  /**
   * Creates the inner heap.
   *
   * @param rewrite makes the inner heap's configuration from the outer's, now and at each change
   */
  public InnerHeap(
      HeapConfig config, Function<HeapConfig, Heap> factory, UnaryOperator<HeapConfig> rewrite) {
    this.rewrite = outer -> rewrite.apply(outer).toBuilder().option("on-failure", "throw").build();
    heap = factory.apply(this.rewrite.apply(config));
    front = Fronts.of(heap);
  }

  @Override
  public long take(long size, long alignment) {
    return front != null
        ? front.take(size, alignment)
        : refusing(() -> heap.malloc(size, alignment));
  }

  @Override
  public long resize(long address, long size) {
    return front != null
        ? front.resize(address, size)
        : refusing(() -> heap.realloc(address, size));
  }

  private static long refusing(LongSupplier call) {
    try {
      return call.getAsLong();
    } catch (HeapExhaustedException e) {
      throw new Refusal(e.reason(), e.alignment(), "the inner heap refused", e);
    }
  }

  @Override
  public void free(long address) {
    heap.free(address);
  }

  @Override
  public long sizeOf(long address) {
    return heap.sizeOf(address);
  }

  @Override
  public MemorySegment memoryAround(long address) {
    return front != null && front.store.chunks() != null
        ? front.store.memoryAround(address)
        : heap.segment(address);
  }

  @Override
  public void clear(long address, long offset, long size) {
    if (front != null && front.store.chunks() != null) {
      front.store.clear(address, offset, size);
    } else {
      Bulk.clear(heap.segment(address), offset, size);
    }
  }

  @Override
  public long relocate(long address) {
    return heap.relocate(address);
  }

  @Override
  public void replanCompaction() {
    Fronts.replanCompaction(heap);
  }

  @Override
  public long[] roomFor(long size, long alignment) {
    return front != null ? front.store.roomFor(size, alignment) : new long[0];
  }

  @Override
  public long naturalAlignment() {
    return front != null ? front.store.naturalAlignment() : Alignments.GRANULE;
  }

  @Override
  public long blockLimit() {
    return front != null ? front.store.blockLimit() : Alignments.MAX_SIZE;
  }

  @Override
  public long freeCount() {
    return front != null ? front.store.freeCount() : heap.stats().frees();
  }

  @Override
  public void configure(HeapConfig config) {
    HeapConfig rewritten = rewrite.apply(config);
    heap.reconfigure(
        builder -> {
          // A key that a failed change has set must go back to its default.
          for (Option<?> common : HeapConfig.commonOptions()) {
            if (!common.isFixed()) {
              builder.option(common.key(), common.defaultValue().orElseThrow());
            }
          }
          rewritten.options().forEach(builder::option);
          builder.source(SourceCalls.configuredIn(rewritten));
        });
  }

  @Override
  public void checkCallable() {
    checkState(!closed, "%s is closed", heap);
    if (front != null) {
      front.store.checkCallable();
    }
  }

  @Override
  public @Nullable Chunks chunks() {
    return front != null ? front.store.chunks() : null;
  }

  @Override
  public Runnable lease(boolean shared) {
    return front != null
        ? front.store.lease(shared)
        : (shared ? heap.openSharedArena() : heap.openArena())::close;
  }

  @Override
  public void setFrozen(boolean frozen) {
    if (frozen) {
      heap.freeze();
    } else {
      heap.unfreeze();
    }
  }

  @Override
  public boolean isFrozen() {
    return heap.isFrozen();
  }

  @Override
  public long trim() {
    return heap.trim();
  }

  @Override
  public HeapStats.Builder stats() {
    return heap.stats().toBuilder();
  }

  @Override
  public HeapProfile profile() {
    return heap.profile();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    heap.walk(visitor);
  }

  @Override
  public void verify() {
    heap.verify();
  }

  public boolean isClosed() {
    return closed;
  }

  @Override
  public void close() {
    try {
      heap.close();
    } catch (HeapCorruptedException closedWithDamage) {
      closed = true;
      throw closedWithDamage;
    }
    closed = true;
  }
}
