package dev.heapsmith.netty;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;

/**
 * A buffer that is one block of a heap. It does not extend {@code UnpooledDirectByteBuf}, whose
 * constructor takes Netty's own memory without asking the subclass.
 */
final class BlockByteBuf extends SegmentByteBuf {
  private final ByteBufAllocator allocator;
  private final Heap heap;
  private MemorySegment memory;
  private int capacity;

  BlockByteBuf(ByteBufAllocator allocator, Heap heap, int capacity, int maxCapacity) {
    super(maxCapacity);
    this.allocator = allocator;
    this.heap = heap;
    this.memory = resized(0, capacity);
    this.capacity = capacity;
  }

  private MemorySegment resized(long old, int size) {
    try {
      long address = heap.realloc(old, size);
      if (address == 0) {
        throw new HeapExhaustedException(
            new AllocationFailure(heap, size, 1, 1, AllocationFailure.Reason.LIMIT),
            "its handler said RETURN_NULL, which Netty cannot take",
            null);
      }
      return heap.segment(address);
    } catch (HeapExhaustedException e) {
      // Netty's read loop backs out for this error alone, and would spin on any other.
      throw (OutOfMemoryError) new OutOfMemoryError(e.getMessage()).initCause(e);
    }
  }

  @Override
  MemorySegment memory() {
    return memory;
  }

  @Override
  public ByteBufAllocator alloc() {
    return allocator;
  }

  @Override
  public int capacity() {
    return capacity;
  }

  @Override
  public ByteBuf capacity(int newCapacity) {
    checkNewCapacity(newCapacity);
    if (newCapacity < capacity || newCapacity > memory.byteSize()) {
      memory = resized(memory.address(), newCapacity);
    }
    capacity = newCapacity;
    trimIndicesToCapacity(newCapacity);
    return this;
  }

  @Override
  public int maxFastWritableBytes() {
    return (int) Math.min(memory.byteSize(), maxCapacity()) - writerIndex();
  }

  @Override
  protected void deallocate() {
    long address = memory.address();
    // With Netty's own checks turned off, a use after release still reaches nothing.
    memory = MemorySegment.NULL;
    heap.free(address);
  }
}
