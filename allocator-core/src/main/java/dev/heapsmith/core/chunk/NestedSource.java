package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.AddressSpace;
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
public final class NestedSource implements MemorySource {
  private static final Logger log = LoggerFactory.getLogger(NestedSource.class);

  private final Heap parent;
  private final @Nullable Memory memory;
  private final long blockLimit;
  private final Map<Long, Long> blockByChunk = new ConcurrentHashMap<>();

  /** Draws on a parent, whose memory is null if it was not built on core. */
  public NestedSource(Heap parent, @Nullable Memory memory, long blockLimit) {
    this.parent = parent;
    this.memory = memory;
    this.blockLimit = blockLimit;
  }

  /** Refuses a configuration in which a heap would draw on itself. */
  static void checkNoCycle(Memory child, HeapConfig next) {
    for (HeapConfig config = next;
        config.source().orElse(null) instanceof NestedSource nested;
        config = nested.parent.config()) {
      if (nested.memory == child) {
        throw new HeapConfigException(
            child + " cannot draw on " + nested.parent + ": the heaps would form a cycle");
      }
    }
  }

  Heap parent() {
    return parent;
  }

  @Nullable Hierarchy hierarchy() {
    return memory == null ? null : memory.hierarchy();
  }

  /** Returns the parent's address space if a chunk has that one's scope, or else null. */
  @Nullable AddressSpace spaceWithScopeOf(MemorySegment chunk) {
    return memory == null ? null : memory.spaceWithScopeOf(chunk);
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    SourceCalls.noteParentSource(this);
    long lead = Math.max(alignment, Alignments.GRANULE);
    long block = 0;
    try {
      block = parent.tryMalloc(LongMath.saturatedAdd(size, lead), alignment);
      if (block == 0) {
        return null;
      }
      MemorySegment chunk = parent.segment(block).asSlice(lead, size);
      blockByChunk.put(block + lead, block);
      return chunk;
    } catch (Throwable e) {
      if (memory == null || memory.isClosed()) {
        throw e;
      }
      parent.free(block);
      // A parent that is merely full returns 0, so this is no refusal.
      throw new Abort(e);
    }
  }

  @Override
  public void release(MemorySegment chunk) {
    Long block = blockByChunk.remove(chunk.address());
    checkArgument(block != null, "%s is not from this source", chunk);
    try {
      parent.free(block);
    } catch (RuntimeException | Error e) {
      // The parent has closed, or may have freed the block, and then a second try could free
      // another's.
      if (memory == null || !memory.isClosed()) {
        log.debug("{} may have kept a chunk", parent, e);
      }
    }
  }

  @Override
  public boolean purge(MemorySegment range) {
    HeldChunk chunk = memory == null ? null : memory.find(range.address());
    return memory != null
        && chunk != null
        && memory.purge(chunk, range.address(), range.byteSize());
  }

  @Override
  public long capacity() {
    long most = memory == null ? parent.config().maxSize() : memory.refreshCapacity();
    return Math.max(0, Math.min(most, blockLimit) - Alignments.GRANULE);
  }
}
