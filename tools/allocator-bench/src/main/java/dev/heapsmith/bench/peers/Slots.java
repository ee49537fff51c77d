package dev.heapsmith.bench.peers;

/**
 * Numbered places that each hold a block. Every allocator keeps its own kind of handle there, as
 * its users would have to. Each allocation ends with a write to the new block.
 */
public interface Slots {
  int PAGE = 4096;

  void allocate(int slot, int size);

  /** Allocates a block whose bytes are all zero. */
  default void allocateZeroed(int slot, int size) {
    throw new UnsupportedOperationException();
  }

  default void resize(int slot, int size) {
    throw new UnsupportedOperationException();
  }

  /** Writes one more byte of a block. */
  default void touch(int slot, int offset) {
    throw new UnsupportedOperationException();
  }

  /** Writes to each page of a block's first bytes, so that all of them are resident. */
  default void fill(int slot, int bytes) {
    for (int offset = bytes - 1; offset > 0; offset -= PAGE) {
      touch(slot, offset);
    }
  }

  void free(int slot);

  /** Asks the allocator to give its unused memory back, if it has a call for that. */
  default void trim() {}

  /** Makes slots that share one allocator. */
  interface Factory {
    Slots create(int count);
  }
}
