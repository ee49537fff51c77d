package dev.heapsmith.netty;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.util.LeakPresenceDetector.AllocationProhibitedException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * A buffer that is one block of a heap. It does not extend {@code UnpooledDirectByteBuf}, whose
 * constructor takes Netty's own memory without asking the subclass.
 */
final class BlockByteBuf extends SegmentByteBuf {
  private final HeapByteBufAllocator allocator;
  private final Heap heap;
  private final @Nullable Account account;
  private MemorySegment memory;
  private int capacity;

  BlockByteBuf(HeapByteBufAllocator allocator, Heap heap, int capacity, int maxCapacity) {
    super(maxCapacity);
    this.allocator = allocator;
    this.heap = heap;
    this.memory = resized(0, capacity);
    this.capacity = capacity;
    allocator.occupancy.add(memory.byteSize());
    account = Account.current(allocator);
    if (account != null) {
      account.allocated(memory.byteSize());
    }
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
      // Netty's read loop backs out for this error, and would spin on the exception.
      throw (OutOfMemoryError) new OutOfMemoryError(e.getMessage()).initCause(e);
    } catch (IllegalStateException closed) {
      throw ClosedHeap.stoppingReads(closed);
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
      long before = memory.byteSize();
      memory = resized(memory.address(), newCapacity);
      allocator.occupancy.add(memory.byteSize() - before);
      if (account != null) {
        account.resized(this, memory.byteSize() - before);
      }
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
    MemorySegment block = memory;
    // With Netty's own checks turned off, a use after release still reaches nothing.
    memory = MemorySegment.NULL;
    try {
      heap.free(block.address());
    } catch (IllegalStateException ignored) {
      // The heap is closed, which has freed the block. Netty must get on with closing the channel.
    }
    allocator.occupancy.add(-block.byteSize());
    if (account != null) {
      account.released(this, block.byteSize());
    }
  }

  /** Apart, so that a Netty that lacks this exception can still load the buffer's class. */
  private static final class ClosedHeap {
    /** Returns the one {@link IllegalStateException} on which Netty's read loop does not spin. */
    static IllegalStateException stoppingReads(IllegalStateException closed) {
      return (IllegalStateException)
          new AllocationProhibitedException(closed.getMessage()).initCause(closed);
    }
  }
}
