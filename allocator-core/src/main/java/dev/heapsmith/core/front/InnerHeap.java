package dev.heapsmith.core.front;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.block.Usage;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.NestedSource;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.source.Tables;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableSet;
import java.util.function.BiConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Any heap, as the code in front of it sees it. This is the one place that tells a heap built on
 * core from another: both work everywhere, and ours need fewer steps.
 */
public final class InnerHeap {
  private final Heap heap;
  private final @Nullable Front front;

  /** Null under a decorator. */
  private final @Nullable Memory bareMemory;

  public InnerHeap(Heap heap) {
    this.heap = heap;
    front = heap instanceof Front ours ? ours : null;
    bareMemory = heap instanceof BlockHeap bare ? bare.memory : null;
  }

  public Heap heap() {
    return heap;
  }

  @Nullable BlockHeap base() {
    return front == null ? null : front.base;
  }

  /** Returns the memory under all decorators, or null if that heap was not built on core. */
  public @Nullable Memory memory() {
    BlockHeap base = base();
    return base == null ? null : base.memory;
  }

  /**
   * Runs work that takes one of the caller's locks, and may free or move blocks under it. A heap
   * that is built on core does not call its source meanwhile, which could wait for a thread that
   * needs the lock.
   */
  public <T extends @Nullable Object> T withSourceBarred(Supplier<T> work) {
    Memory memory = memory();
    if (memory == null) {
      return work.get();
    }
    T result = Memory.withSourcesBarred(work);
    try {
      memory.releaseUnwanted();
    } catch (Error ignored) {
      // The work is done, and its caller must learn that. The timer or a trim releases what is
      // left.
    }
    return result;
  }

  /** Returns a source whose chunks are blocks of this heap. */
  public MemorySource asSource() {
    return new NestedSource(heap, memory(), blockLimit());
  }

  /** Returns the most that one request can get, as far as is known. */
  public long blockLimit() {
    BlockHeap base = base();
    return base == null ? Alignments.MAX_SIZE : base.blocks.blockLimit();
  }

  /** Returns an alignment that every block is known to have. */
  public long naturalAlignment() {
    return front == null ? 1 : front.naturalAlignment();
  }

  /** See {@link Front#take}. Another's heap must be set to throw when it is full. */
  public long take(long size, long alignment) {
    return front != null
        ? front.take(size, alignment)
        : refusing(() -> heap.malloc(size, alignment));
  }

  /** See {@link Front#resize}. */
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

  /** See {@link Front#reach}. The caller keeps the heap reachable until it has used the result. */
  public MemorySegment reach(long address, long offset, long bytes) {
    return front != null
        ? front.reach(address, offset, bytes)
        : heap.segment(address).asSlice(offset, bytes);
  }

  /**
   * Returns memory that holds a block, in the scope that guards it. The caller knows that the block
   * is or has been live, and checks its own bounds.
   */
  public MemorySegment around(long address) {
    return front instanceof BlockHeap bare ? bare.memoryAround(address) : heap.segment(address);
  }

  /**
   * Tells whether the blocks that the {@link Tables} cover can be reached with no scope. They stay
   * mapped for as long as the heap is reachable.
   */
  public boolean needsNoScope() {
    return bareMemory != null && bareMemory.hasOnlyOwnMemory() && !bareMemory.isClosed();
  }

  /** See {@link Front#lease}. */
  public Runnable lease(boolean shared) {
    return front != null
        ? front.lease(shared)
        : (shared ? heap.openSharedArena() : heap.openArena())::close;
  }

  /** Zeroes the start of a live block, leaving pages that are untouched so. */
  public void clear(long address, long bytes) {
    if (front != null) {
      front.clear(address, 0, bytes);
    } else {
      Bulk.clear(heap.segment(address), 0, bytes);
    }
  }

  /** Has the next {@link Heap#relocate} choose anew what to empty. */
  public void replanCompaction() {
    BlockHeap base = base();
    if (base != null) {
      base.replanCompaction();
    }
  }

  /**
   * Tells whether blocks of different sizes can be moved to make room: no decorator knows their
   * addresses.
   */
  public boolean canClearRoom() {
    return front != null && front.isBareWithAnySize();
  }

  /** Tells whether it is a strategy's own heap, built on core, with no decorator. */
  public boolean isBare() {
    return bareMemory != null;
  }

  /** See {@link Blocks#adopt}. The heap must be bare. */
  public void adopt(MemorySegment chunk, List<Span> blocks, long alignments) {
    requireNonNull(base()).blocks.adopt(chunk, blocks, alignments);
  }

  /** Shows the old and the new address of each block that moves, between the copy and the free. */
  public void onCopy(BiConsumer<Long, Long> listener) {
    requireNonNull(base()).onCopy = listener;
  }

  /** See {@link Blocks#roomToClear}. */
  public @Nullable List<Span> roomToClear(long size, long alignment, NavigableSet<Long> stuck) {
    return requireNonNull(base()).blocks.roomToClear(size, alignment, stuck);
  }

  /** Fences spans, which come by rising address. */
  public FencedSpans fence(List<Span> spans) {
    return new FencedSpans(requireNonNull(front), spans);
  }

  /** Copies as much of a block as fits into another, frees it, and returns the other. */
  public long move(long address, long target) {
    long size = Math.min(heap.sizeOf(address), heap.sizeOf(target));
    if (front instanceof BlockHeap bare) {
      return bare.move(address, target, size);
    }
    heap.write(target, 0, heap.segment(address).asSlice(0, size));
    heap.free(address);
    return target;
  }

  /**
   * Moves a block out of room that is being cleared, if there is a place. Returns where it is then.
   */
  public long moveElsewhere(long address) {
    return requireNonNull(base()).moveElsewhere(address);
  }

  /** Returns the counts of blocks, for less than {@link Heap#stats} costs where it can. */
  public Usage usage() {
    if (front instanceof BlockHeap bare) {
      return bare.blocks.usage();
    }
    HeapStats stats = heap.stats();
    Usage usage = new Usage();
    usage.add(stats.allocations(), stats.liveBlocks(), stats.usedBytes());
    return usage;
  }
}
