package dev.heapsmith;

/** Sees a heap's layout: see {@link Heap#walk}. */
@FunctionalInterface
public interface BlockVisitor {
  /** Announces the chunk that holds the blocks which follow. */
  default void chunk(long address, long size) {}

  /** Shows a live block with its usable size, or a free one. */
  void block(long address, long size, boolean used);
}
