package dev.heapsmith.handles;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.ref.Reference.reachabilityFence;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;

/** The labels of a heap in memory: a block's last four usable bytes hold the index of its entry. */
final class Trailers implements Labels {
  private final InnerHeap blocks;
  private final Heap heap;
  private final int bytes;

  Trailers(InnerHeap blocks) {
    this.blocks = blocks;
    heap = blocks.heap();
    // The system alone seldom refuses, and a trailer costs every allocation a write.
    boolean isBounded =
        heap.config().maxSize() != Long.MAX_VALUE || heap.config().source().isPresent();
    bytes = isBounded && blocks.canClearRoom() ? Integer.BYTES : 0;
  }

  @Override
  public boolean exist() {
    return bytes > 0;
  }

  @Override
  public long bytesFor(long size, long alignment) {
    return LongMath.saturatedAdd(size, bytes);
  }

  @Override
  public long leadAt(long address) {
    return 0;
  }

  @Override
  public void write(long address, long key, long size, long alignment) {
    follow(address, (int) key);
  }

  @Override
  public void follow(long address, int index) {
    if (exist()) {
      long offset = heap.sizeOf(address) - bytes;
      // That has checked the block. A second check would cost a handle's malloc a tenth.
      if (blocks.needsNoScope() && Tables.covers(address)) {
        try {
          Posix.EVERYTHING.set(JAVA_INT_UNALIGNED, address + offset, index);
        } finally {
          reachabilityFence(this);
        }
      } else {
        heap.set(JAVA_INT_UNALIGNED, address, offset, index);
      }
    }
  }

  @Override
  public long resize(long address, long oldSize, long size, boolean isPinned) {
    return isPinned ? address : blocks.resize(address, bytesFor(size, 1));
  }

  @Override
  public void erase(long address) {}

  @Override
  public int indexAt(long address) {
    return heap.get(JAVA_INT_UNALIGNED, address, heap.sizeOf(address) - bytes);
  }
}
