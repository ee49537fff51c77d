package dev.heapsmith.handles;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.front.Front;
import dev.heapsmith.core.front.InnerHeap;
import java.util.function.UnaryOperator;

/** The heap behind some handles, as its handler and its meters see it: all but the blocks. */
final class OwnedHeap extends Front {
  OwnedHeap(HeapConfig config, InnerHeap store) {
    super(config, store);
  }

  /** Creates the heap that holds the blocks. It names no victims, which would be addresses. */
  static InnerHeap storeFor(HeapConfig config) {
    return new InnerHeap(config, Heaps::create, UnaryOperator.identity()) {
      @Override
      public long[] roomFor(long size, long alignment) {
        return new long[0];
      }
    };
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
  public long sizeOf(long address) {
    throw noRawBlocks();
  }

  @Override
  public long relocate(long address) {
    throw noRawBlocks();
  }
}
