package dev.heapsmith.netty;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocatorMetric;
import io.netty.buffer.ByteBufAllocatorMetricProvider;
import io.netty.buffer.UnpooledHeapByteBuf;
import java.util.concurrent.atomic.LongAdder;

/**
 * Serves Netty's direct buffers from a heap, under Netty's own leak detection. When the heap is
 * full, its handler runs, and then {@link OutOfMemoryError} is thrown, as by Netty's own
 * allocators, with the {@link HeapExhaustedException} as its cause.
 *
 * {@snippet :
 * bootstrap.childOption(ChannelOption.ALLOCATOR, new HeapByteBufAllocator(heap));
 * }
 *
 * <p>A server under a limit also needs {@link HeapBackPressure}. The heap must outlive the
 * channels: native transports are given raw addresses.
 */
public final class HeapByteBufAllocator extends AbstractByteBufAllocator
    implements ByteBufAllocatorMetricProvider {
  final Occupancy occupancy;
  final Turns turns;

  private final Heap heap;
  private final LongAdder arrayBytes = new LongAdder();
  private final ByteBufAllocatorMetric metric =
      new ByteBufAllocatorMetric() {
        @Override
        public long usedHeapMemory() {
          return arrayBytes.sum();
        }

        @Override
        public long usedDirectMemory() {
          return heap.stats().usedBytes();
        }
      };

  /** Creates an allocator that prefers direct buffers. The caller still closes the heap. */
  public HeapByteBufAllocator(Heap heap) {
    super(true);
    this.heap = requireNonNull(heap, "heap");
    occupancy = new Occupancy(heap);
    turns = new Turns(occupancy);
  }

  /** Tells whether the heap has a block of this size to give now, if need be by its handler. */
  boolean canAllocate(long size) {
    try {
      long address = heap.malloc(size);
      heap.free(address);
      return address != 0;
    } catch (HeapExhaustedException full) {
      return false;
    }
  }

  @Override
  protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
    return toLeakAwareBuffer(new BlockByteBuf(this, heap, initialCapacity, maxCapacity));
  }

  @Override
  protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
    return new UnpooledHeapByteBuf(this, initialCapacity, maxCapacity) {
      @Override
      protected byte[] allocateArray(int capacity) {
        byte[] array = super.allocateArray(capacity);
        ((HeapByteBufAllocator) alloc()).arrayBytes.add(array.length);
        return array;
      }

      @Override
      protected void freeArray(byte[] array) {
        ((HeapByteBufAllocator) alloc()).arrayBytes.add(-array.length);
      }
    };
  }

  @Override
  public boolean isDirectBufferPooled() {
    return true;
  }

  /**
   * Returns the heap's used bytes as direct memory, and the bytes of array buffers as heap memory.
   */
  @Override
  public ByteBufAllocatorMetric metric() {
    return metric;
  }
}
