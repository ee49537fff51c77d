package dev.heapsmith.bench.peers;

/**
 * Numbered places that each hold a block. Every allocator keeps its own kind of handle there, as
 * its users would have to. Each allocation ends with a write to the new block.
 */
public interface Slots {
  void allocate(int slot, int size);

  /** Allocates a block whose bytes are all zero. */
  void allocateZeroed(int slot, int size);

  void resize(int slot, int size);

  void free(int slot);

  /** Makes slots that share one allocator. */
  interface Factory {
    Slots create(int count);
  }
}
