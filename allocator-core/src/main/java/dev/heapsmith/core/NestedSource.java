package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chunks that are blocks of a parent heap. Each starts a little way into its block. Otherwise the
 * child's first block would have the address of the parent's, and the parent could be made to free
 * it.
 */
final class NestedSource implements MemorySource {
  private static final Logger log = LoggerFactory.getLogger(NestedSource.class);

  private final Heap parent;
  private final Map<Long, Long> blockByChunk = new ConcurrentHashMap<>();

  NestedSource(Heap parent) {
    this.parent = parent;
  }

  /** Returns the heap behind a source, if it is one of ours. */
  static @Nullable ChunkedHeap parentOf(MemorySource source) {
    return source instanceof NestedSource nested
            && Lease.innermost(nested.parent) instanceof ChunkedHeap heap
        ? heap
        : null;
  }

  static void checkNoCycle(Heap heap, HeapConfig next) {
    HeapConfig config = next;
    while (config.source().orElse(null) instanceof NestedSource nested) {
      if (Lease.innermost(nested.parent) == Lease.innermost(heap)) {
        throw new HeapConfigException(
            heap + " cannot draw on " + nested.parent + ": the heaps would form a cycle");
      }
      config = nested.parent.config();
    }
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    long lead = Math.max(alignment, Alignments.GRANULE);
    long block = parent.tryMalloc(LongMath.saturatedAdd(size, lead), alignment);
    if (block == 0) {
      return null;
    }
    blockByChunk.put(block + lead, block);
    return parent.segment(block).asSlice(lead, size);
  }

  @Override
  public void release(MemorySegment chunk) {
    Long block = blockByChunk.remove(chunk.address());
    checkArgument(block != null, "%s is not from this source", chunk);
    try {
      parent.free(block);
    } catch (IllegalStateException e) {
      log.debug("{} closed first, and took the chunk with it", parent, e);
    }
  }

  @Override
  public boolean purge(MemorySegment range) {
    ChunkedHeap heap = parentOf(this);
    return heap != null && heap.purgeLent(range);
  }

  @Override
  public long capacity() {
    ChunkedHeap heap = parentOf(this);
    return Math.max(
        0,
        (heap != null ? Math.min(heap.capacity(), heap.blockLimit()) : parent.config().maxSize())
            - Alignments.GRANULE);
  }

  void lendsTo(ChunkedHeap child) {
    ChunkedHeap heap = parentOf(this);
    if (heap != null) {
      heap.borrowers.add(child);
    }
  }

  Lease lease(long address) {
    return Lease.on(parent, address);
  }
}
