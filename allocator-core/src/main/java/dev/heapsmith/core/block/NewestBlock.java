package dev.heapsmith.core.block;

import java.lang.invoke.VarHandle;

/**
 * The block that was handed out last, for as long as it is unchanged. It is the one that is mostly
 * written next, and this answers with no search. Writers hold the heap's lock.
 */
final class NewestBlock {
  private long address;
  private long size;

  void set(long newAddress, long newSize) {
    address = 0;
    VarHandle.storeStoreFence();
    size = newSize;
    VarHandle.storeStoreFence();
    address = newAddress;
  }

  void forget() {
    address = 0;
  }

  /** Returns the size if this is the block, or 0. */
  long sizeIfAt(long asked) {
    if (asked == 0 || address != asked) {
      return 0;
    }
    VarHandle.loadLoadFence();
    long seen = size;
    VarHandle.loadLoadFence();
    return address == asked ? seen : 0;
  }
}
