package dev.heapsmith.bench.peers;

import dev.heapsmith.Heap;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** NIO's direct buffers, from a heap or from the JDK, which leaves freeing to the collector. */
final class BufferSlots implements Slots {
  private final @Nullable Heap heap;
  private final ByteBuffer[] buffers;

  BufferSlots(@Nullable Heap heap, int count) {
    this.heap = heap;
    buffers = new ByteBuffer[count];
  }

  @Override
  public void allocate(int slot, int size) {
    buffers[slot] =
        (heap != null ? heap.allocateBuffer(size) : ByteBuffer.allocateDirect(size))
            .put(0, (byte) 1);
  }

  @Override
  public void free(int slot) {
    if (heap != null) {
      heap.free(buffers[slot]);
    }
  }
}
