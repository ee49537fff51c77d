package dev.heapsmith.netty;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.handles.Pin;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.lang.foreign.MemorySegment;
import java.nio.ReadOnlyBufferException;

/**
 * Sends a pinned block or a cache's value with no copy. It needs {@code allocator-handles}.
 *
 * {@snippet :
 * channel.writeAndFlush(PinBuffers.wrap(cache.pin(key), channel.alloc()));
 * }
 */
public final class PinBuffers {
  private PinBuffers() {}

  /**
   * Returns a read-only buffer of all of a pin's bytes, whose last release closes the pin. So does
   * a failure here. The heap must outlive the buffer: native transports are given raw addresses.
   *
   * @param allocator makes the buffer's copies
   */
  public static ByteBuf wrap(Pin pin, ByteBufAllocator allocator) {
    try {
      return new PinnedByteBuf(pin, requireNonNull(allocator, "allocator")).asReadOnly();
    } catch (RuntimeException | Error e) {
      pin.close();
      throw e;
    }
  }

  private static final class PinnedByteBuf extends SegmentByteBuf {
    private final Pin pin;
    private final ByteBufAllocator allocator;

    PinnedByteBuf(Pin pin, ByteBufAllocator allocator) {
      super(Math.toIntExact(pin.segment().byteSize()));
      this.pin = pin;
      this.allocator = allocator;
      writerIndex(capacity());
    }

    @Override
    MemorySegment memory() {
      return pin.segment();
    }

    @Override
    public ByteBufAllocator alloc() {
      return allocator;
    }

    @Override
    public int capacity() {
      return maxCapacity();
    }

    @Override
    public ByteBuf capacity(int newCapacity) {
      throw new ReadOnlyBufferException();
    }

    @Override
    protected void deallocate() {
      pin.close();
    }
  }
}
