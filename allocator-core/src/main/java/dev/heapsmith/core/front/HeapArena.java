package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.math.LongMath;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Refusal;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * An arena whose memory is blocks of a heap. The JDK's own arena supplies the scope. A confined one
 * cuts small requests from a common block, unless a decorator is to see each.
 */
final class HeapArena implements Arena {
  private static final long COMMON_BLOCK = 256;

  /** Left unused, so that no segment has the common block's address, by which it could be freed. */
  private static final long LEAD = Alignments.GRANULE;

  private final Front heap;
  private final @Nullable Thread owner;
  private final Arena lifetime;
  private final MemorySegment everything;
  private final Runnable heapLease;

  private long[] blocks = new long[4];
  private int blockCount;
  private boolean emptied;

  // What is left of the common block, which is zeroed.
  private long next;
  private long end;

  @SuppressWarnings("restricted")
  HeapArena(Front heap, boolean shared) {
    this.heap = heap;
    owner = shared ? null : Thread.currentThread();
    lifetime = shared ? Arena.ofShared() : Arena.ofConfined();
    everything = MemorySegment.NULL.reinterpret(Long.MAX_VALUE, lifetime, null);
    heapLease = heap.lease(shared);
  }

  @Override
  public MemorySegment allocate(long size, long alignment) {
    if (owner != null && Thread.currentThread() != owner) {
      throw new WrongThreadException("this arena belongs to " + owner);
    }
    checkAlive();
    long start = Alignments.up(next, alignment);
    if (size > 0
        && size <= end - start
        && alignment <= Alignments.GRANULE
        && LongMath.isPowerOfTwo(alignment)) {
      next = start + size;
    } else {
      start = allocateBlock(size, alignment);
    }
    return everything.asSlice(start, size);
  }

  private long allocateBlock(long size, long alignment) {
    Front.checkRequest(size, alignment);
    long common =
        owner != null && size > 0 && size <= COMMON_BLOCK - LEAD && alignment <= Alignments.GRANULE
            ? takeCommonBlock()
            : 0;
    long address = common != 0 ? common : heap.mallocOrThrow(size, alignment);
    heap.clear(address, 0, common != 0 ? COMMON_BLOCK : size);
    if (!(owner != null ? keep(address, common == 0) : keepShared(address))) {
      // The error handler, or another thread, has closed it.
      heap.free(address);
      checkAlive();
    }
    if (common == 0) {
      return address;
    }
    next = common + LEAD + size;
    end = common + COMMON_BLOCK;
    return common + LEAD;
  }

  /** Returns a block to cut up, or 0 if each request should be a block. */
  private long takeCommonBlock() {
    try {
      return heap.mayShareBlocks() ? heap.take(COMMON_BLOCK, Alignments.GRANULE) : 0;
    } catch (Refusal noRoomToSpare) {
      return 0;
    }
  }

  private synchronized boolean keepShared(long address) {
    return keep(address, true);
  }

  private boolean keep(long address, boolean isWholeSegment) {
    if (!scope().isAlive()) {
      return false;
    } else if (blockCount == blocks.length) {
      blocks = Arrays.copyOf(blocks, 2 * blockCount);
    }
    blocks[blockCount++] = address;
    if (isWholeSegment || heap.mayBeUnmapped()) {
      heap.holdForArena(address);
    }

    return true;
  }

  private void checkAlive() {
    checkState(scope().isAlive(), "this arena is closed");
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  @Override
  public void close() {
    try {
      lifetime.close();
    } finally {
      // A cleanup action that throws still ends the scope; a wrong thread or a native call does
      // not.
      if (!scope().isAlive()
          && (owner == null ? isFirstToClose() : Thread.currentThread() == owner && !emptied)) {
        freeAll();
      }
    }
  }

  private synchronized boolean isFirstToClose() {
    boolean first = !emptied;
    emptied = true;
    return first;
  }

  private void freeAll() {
    emptied = true;
    RuntimeException first = null;
    try {
      while (blockCount > 0) {
        try {
          heap.freeForArena(blocks[--blockCount]);
        } catch (RuntimeException e) {
          first = first == null ? e : first;
        }
      }
    } finally {
      heapLease.run();
    }
    if (first != null) {
      throw first;
    }
  }
}
