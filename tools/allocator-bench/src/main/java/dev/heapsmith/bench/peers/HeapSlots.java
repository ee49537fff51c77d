package dev.heapsmith.bench.peers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import java.lang.foreign.MemorySegment;

/** One of our heaps, by the address tier, or by the segment tier for zeroed blocks. */
final class HeapSlots implements Slots {
  private final Heap heap;
  private final long[] addresses;

  HeapSlots(Heap heap, int count) {
    this.heap = heap;
    addresses = new long[count];
  }

  @Override
  public void allocate(int slot, int size) {
    keep(slot, heap.malloc(size));
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    MemorySegment block = heap.allocate(size, 16);
    block.set(JAVA_BYTE, 0, (byte) 1);
    addresses[slot] = block.address();
  }

  @Override
  public void resize(int slot, int size) {
    keep(slot, heap.realloc(addresses[slot], size));
  }

  private void keep(int slot, long address) {
    heap.segment(address).set(JAVA_BYTE, 0, (byte) 1);
    addresses[slot] = address;
  }

  @Override
  public void free(int slot) {
    heap.free(addresses[slot]);
  }
}
