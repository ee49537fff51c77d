package dev.heapsmith.handles;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.front.InnerHeap;

/**
 * How a block says whose it is: its last four usable bytes hold the index of its entry. That is
 * only a hint, which is believed if the entry has the block's address.
 */
final class Labels {
  private final Heap heap;
  private final int bytes;

  Labels(InnerHeap blocks) {
    heap = blocks.heap();
    HeapConfig config = blocks.heap().config();
    // The system alone seldom refuses, and a label costs every allocation a write.
    boolean isBounded = config.maxSize() != Long.MAX_VALUE || config.source().isPresent();
    bytes = isBounded && blocks.canClearRoom() ? Integer.BYTES : 0;
  }

  boolean exist() {
    return bytes > 0;
  }

  /** Returns the bytes to ask of the heap for a handle of a size. */
  long bytesFor(long size) {
    return LongMath.saturatedAdd(size, bytes);
  }

  void write(long address, int index) {
    if (exist()) {
      heap.set(JAVA_INT_UNALIGNED, address, heap.sizeOf(address) - bytes, index);
    }
  }

  int indexAt(long address) {
    return heap.get(JAVA_INT_UNALIGNED, address, heap.sizeOf(address) - bytes);
  }
}
