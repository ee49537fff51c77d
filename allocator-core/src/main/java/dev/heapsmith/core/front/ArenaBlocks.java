package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkState;

import java.util.Arrays;

/** The blocks of a {@link HeapArena}, but for its first common one. */
final class ArenaBlocks {

  private final Front heap;
  private final boolean shared;
  private long[] blocks = new long[4];
  private int count;
  private boolean closed;
  private long common;
  private int usedOfCommon = CommonBlocks.SIZE;

  ArenaBlocks(Front heap, boolean shared) {
    this.heap = heap;
    this.shared = shared;
  }

  /** Returns the address of zeroed bytes. */
  long allocate(long size, long alignment) {
    int offset = CommonBlocks.offsetFor(usedOfCommon, size, alignment);
    if (offset == 0) {
      Front.checkRequest(size, alignment);
      offset = shared ? 0 : CommonBlocks.offsetFor(CommonBlocks.LEAD, size, alignment);
      long block = offset == 0 ? 0 : heap.commonBlocks.take();
      if (block == 0) {
        return allocateWhole(size, alignment);
      }
      common = keep(block);
    }
    usedOfCommon = offset + (int) size;
    return common + offset;
  }

  private long allocateWhole(long size, long alignment) {
    long address = heap.malloc(size, alignment, false);
    heap.clear(address, 0, size);
    heap.hold(address);
    return keep(address);
  }

  private long keep(long address) {
    boolean isOpen = shared ? addShared(address) : add(address);
    if (!isOpen) {
      // The error handler, or another thread, has closed the arena.
      heap.freeHeld(address);
    }
    checkState(isOpen, "this arena is closed");
    return address;
  }

  private synchronized boolean addShared(long address) {
    return add(address);
  }

  private boolean add(long address) {
    if (closed) {
      return false;
    } else if (count == blocks.length) {
      blocks = Arrays.copyOf(blocks, 2 * count);
    }
    blocks[count++] = address;
    return true;
  }

  private synchronized boolean isFirstToClose() {
    boolean first = !closed;
    closed = true;
    return first;
  }

  /** Frees the blocks and then ends a lease, unless another thread is closing the arena too. */
  void freeAllOnce(Runnable lease) {
    if (shared && !isFirstToClose()) {
      return;
    }
    closed = true;
    RuntimeException first = null;
    try {
      while (count > 0) {
        try {
          heap.freeHeld(blocks[--count]);
        } catch (RuntimeException e) {
          first = first == null ? e : first;
        }
      }
    } finally {
      lease.run();
    }
    if (first != null) {
      throw first;
    }
  }
}
