package dev.heapsmith.bench.peers;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.Heap;
import java.lang.foreign.MemorySegment;

/** One of our heaps, by the address tier, or by the segment tier for zeroed blocks. */
class HeapSlots implements Slots {
  final Heap heap;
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
    write(address, 0);
    addresses[slot] = address;
  }

  void write(long address, int offset) {
    heap.set(JAVA_BYTE, address, offset, (byte) 1);
  }

  @Override
  public void touch(int slot, int offset) {
    write(addresses[slot], offset);
  }

  /** Writes through a segment, and not by accessor. */
  static final class BySegment extends HeapSlots {
    BySegment(Heap heap, int count) {
      super(heap, count);
    }

    @Override
    void write(long address, int offset) {
      heap.segment(address).set(JAVA_BYTE, offset, (byte) 1);
    }
  }

  @Override
  public void free(int slot) {
    heap.free(addresses[slot]);
  }

  @Override
  public void trim() {
    heap.trim();
  }
}
