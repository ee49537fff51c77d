package dev.heapsmith.bench.peers;

import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;

final class ArrowSlots implements Slots {
  private final BufferAllocator allocator;
  private final ArrowBuf[] buffers;

  ArrowSlots(BufferAllocator allocator, int count) {
    this.allocator = allocator;
    buffers = new ArrowBuf[count];
  }

  @Override
  public void allocate(int slot, int size) {
    buffers[slot] = allocator.buffer(size);
    buffers[slot].setByte(0, 1);
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    buffers[slot] = allocator.buffer(size).setZero(0, size);
    buffers[slot].setByte(0, 1);
  }

  @Override
  public void resize(int slot, int size) {
    ArrowBuf old = buffers[slot];
    if (size > old.capacity()) {
      buffers[slot] = allocator.buffer(size);
      buffers[slot].setBytes(0, old, 0, old.capacity());
      old.close();
    }
    buffers[slot].setByte(0, 1);
  }

  @Override
  public void free(int slot) {
    buffers[slot].close();
  }
}
