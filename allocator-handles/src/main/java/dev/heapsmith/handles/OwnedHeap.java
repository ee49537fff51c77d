package dev.heapsmith.handles;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.DecoratingHeap;
import java.lang.foreign.MemorySegment;
import java.util.function.UnaryOperator;

/** The heap behind some handles, as its handler and its meters see it: all but the blocks. */
final class OwnedHeap extends DecoratingHeap {
  OwnedHeap(HeapConfig config, Heap inner) {
    super(config, _ -> inner, UnaryOperator.identity());
  }

  private UnsupportedOperationException noRawBlocks() {
    return new UnsupportedOperationException(
        this + " moves its blocks, so they can be had by handle alone");
  }

  @Override
  protected long take(long size, long alignment) {
    throw noRawBlocks();
  }

  @Override
  protected long resize(long address, long size) {
    throw noRawBlocks();
  }

  @Override
  public void free(long address) {
    throw noRawBlocks();
  }

  @Override
  public MemorySegment segment(long address) {
    throw noRawBlocks();
  }

  @Override
  protected long[] victimsFor(long size, long alignment) {
    return new long[0];
  }
}
