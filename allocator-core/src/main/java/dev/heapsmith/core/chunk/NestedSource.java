package dev.heapsmith.core.chunk;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.collect.MapMaker;
import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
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

  /** One for each parent, so that a chunk can be traced to its lender through any other source. */
  private static final Map<Heap, NestedSource> BY_PARENT =
      new MapMaker().weakKeys().weakValues().makeMap();

  private record Loan(long block, long end) {}

  private final Heap parent;
  private final @Nullable Chunks chunks;
  private final long blockLimit;
  private final ConcurrentNavigableMap<Long, Loan> loans = new ConcurrentSkipListMap<>();

  private NestedSource(Heap parent, @Nullable Chunks chunks, long blockLimit) {
    this.parent = parent;
    this.chunks = chunks;
    this.blockLimit = blockLimit;
  }

  /** Returns the source of a parent, whose chunks are null if it was not built on core. */
  public static NestedSource of(Heap parent, @Nullable Chunks chunks, long blockLimit) {
    return BY_PARENT.computeIfAbsent(parent, _ -> new NestedSource(parent, chunks, blockLimit));
  }

  /** Returns the innermost source that has lent an address, or null. */
  static @Nullable NestedSource lenderOf(long address) {
    NestedSource innermost = null;
    long highest = 0;
    for (NestedSource source : BY_PARENT.values()) {
      Map.Entry<Long, Loan> loan = source.loans.floorEntry(address);
      if (loan != null
          && address < loan.getValue().end
          && loan.getKey() > highest
          && (source.chunks == null || !source.chunks.closed)) {
        innermost = source;
        highest = loan.getKey();
      }
    }
    return innermost;
  }

  /** Refuses a configuration in which a heap would draw on itself. */
  public static void checkNoCycle(Chunks chunks, HeapConfig next) {
    for (HeapConfig config = next;
        config.source().orElse(null) instanceof NestedSource nested;
        config = nested.parent.config()) {
      if (nested.chunks == chunks) {
        throw new HeapConfigException(
            chunks + " cannot draw on " + nested.parent + ": the heaps would form a cycle");
      }
    }
  }

  Heap parent() {
    return parent;
  }

  @Nullable Chunks chunks() {
    return chunks;
  }

  @Override
  public @Nullable MemorySegment acquire(long size, long alignment) {
    long lead = Math.max(alignment, Alignments.GRANULE);
    long block;
    try {
      block = parent.tryMalloc(LongMath.saturatedAdd(size, lead), alignment);
    } catch (Throwable e) {
      if (chunks == null || chunks.isClosed()) {
        throw e;
      }
      // A parent that is merely full returns 0, so this is no refusal.
      throw new Abort(e);
    }
    if (block == 0) {
      return null;
    }
    try {
      MemorySegment chunk = parent.segment(block).asSlice(lead, size);
      loans.put(block + lead, new Loan(block, block + lead + size));
      return chunk;
    } catch (OutOfMemoryError e) {
      parent.free(block);
      throw e;
    }
  }

  @Override
  @SuppressWarnings("EmptyCatch")
  public void release(MemorySegment chunk) {
    Loan loan = loans.remove(chunk.address());
    checkArgument(loan != null, "%s is not from this source", chunk);
    try {
      parent.free(loan.block);
    } catch (IllegalStateException e) {
      log.debug("{} closed first, and took the chunk with it", parent, e);
    } catch (VirtualMachineError mayHaveFreedIt) {
      // A second try could free another's block. At worst this one stays allocated.
    }
  }

  @Override
  public boolean purge(MemorySegment range) {
    HeldChunk chunk =
        chunks == null || chunks.isFrozen() ? null : chunks.findSurely(range.address());
    return chunk != null && !chunk.permanent && chunk.source.purge(range);
  }

  @Override
  public long capacity() {
    long most = Math.min(parent.config().maxSize(), blockLimit);
    if (chunks != null) {
      most = Math.min(most, chunks.isFrozen() ? chunks.reservedBytes() : chunks.calls.capacity());
    }
    return Math.max(0, most - Alignments.GRANULE);
  }

  /** Keeps the parent open, and the chunk of its that holds an address, unless that is 0. */
  Runnable lease(long address) {
    if (chunks == null) {
      return parent.openArena()::close;
    }
    Runnable open = chunks.leases.onHeap();
    return address == 0 ? open : Leases.andThen(open, () -> chunks.leases.onBlock(address));
  }
}
