package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.heapsmith.Heap;

/** A block as its caller knows it, which learns of a move only from a call that returns. */
final class MovingBlock {
  private static final long MARK = 0x0123_4567_89AB_CDEFL;

  private final Heap heap;
  private final long size;
  private final long grownSize;
  private long address;

  /** Keeps the block from growing in place. */
  private long neighbour;

  MovingBlock(Heap heap, long size, long grownSize) {
    this.heap = heap;
    this.size = size;
    this.grownSize = grownSize;
    renew();
  }

  private void renew() {
    address = heap.malloc(size);
    heap.set(JAVA_LONG, address, 0, MARK);
    neighbour = heap.malloc(size);
  }

  void realloc() {
    address = heap.realloc(address, grownSize);
  }

  void reallocate() {
    address = heap.reallocate(heap.segment(address), grownSize).address();
  }

  void relocate() {
    address = heap.relocate(address);
  }

  /** Fails unless the block is where its caller believes, and replaces it by one that can grow. */
  void checkAndRenew() {
    assertEquals(MARK, heap.get(JAVA_LONG, address, 0));
    heap.free(address);
    heap.free(neighbour);
    heap.trim();
    renew();
  }
}
