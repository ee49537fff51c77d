package dev.heapsmith.bench.peers;

/**
 * Numbered places that each hold a block. Every allocator keeps its own kind of handle there, as
 * its users would have to. Each allocation ends with a write to the new block.
 */
public interface Slots {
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

  void free(int slot);

  /** Makes slots that share one allocator. */
  interface Factory {
    Slots create(int count);
  }
}
