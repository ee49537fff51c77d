package dev.heapsmith.bench.peers;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;

final class NettySlots implements Slots {
  private final ByteBufAllocator allocator;
  private final ByteBuf[] buffers;

  NettySlots(ByteBufAllocator allocator, int count) {
    this.allocator = allocator;
    buffers = new ByteBuf[count];
  }

  @Override
  public void allocate(int slot, int size) {
    buffers[slot] = allocator.directBuffer(size).setByte(0, 1);
  }

  @Override
  public void allocateZeroed(int slot, int size) {
    buffers[slot] = allocator.directBuffer(size).setZero(0, size).setByte(0, 1);
  }

  @Override
  public void resize(int slot, int size) {
    buffers[slot].capacity(size).setByte(0, 1);
  }

  @Override
  public void free(int slot) {
    buffers[slot].release();
  }

  @Override
  public void trim() {
    if (allocator instanceof PooledByteBufAllocator pooled) {
      // Each call keeps as many buffers as were taken since the last.
      pooled.trimCurrentThreadCache();
      pooled.trimCurrentThreadCache();
    }
  }

  @Override
  public void touch(int slot, int offset) {
    buffers[slot].setByte(offset, 1);
  }
}
