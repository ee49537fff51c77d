package dev.heapsmith.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.MaxMessagesRecvByteBufAllocator;
import io.netty.util.UncheckedBooleanSupplier;
import java.util.function.IntSupplier;

/**
 * Gives a channel's reads their buffers, and never fails for want of room in the heap: the read
 * then gets a small buffer outside it.
 *
 * <p>A transport cannot be refused a buffer. NIO and epoll would close the connection, and io_uring
 * would end its event loop. Nor can it always be stopped: when the peer has shut down its output,
 * epoll and io_uring read to the end, whatever {@code autoRead} says.
 */
@SuppressWarnings("deprecation") // Netty deprecates Handle, but its interfaces still name it.
final class ReadBuffers implements MaxMessagesRecvByteBufAllocator {
  private static final int OUTSIDE_BYTES = 4096;

  private final MaxMessagesRecvByteBufAllocator usual;
  private final IntSupplier allowance;
  private boolean inUse;

  private ReadBuffers(MaxMessagesRecvByteBufAllocator usual, IntSupplier allowance) {
    this.usual = usual;
    this.allowance = allowance;
  }

  /** Takes over a channel's reads, each of which may use {@code allowance} bytes of the heap. */
  static void install(Channel channel, IntSupplier allowance) {
    ReadBuffers buffers = new ReadBuffers(channel.config().getRecvByteBufAllocator(), allowance);
    channel.config().setRecvByteBufAllocator(buffers);
    // A channel makes its handle once, and keeps it. One that epoll has just made to check its type
    // does not count.
    buffers.inUse = false;
    channel.unsafe().recvBufAllocHandle();
    if (!buffers.inUse) {
      throw new IllegalStateException("add HeapBackPressure once, before the channel's first read");
    }
  }

  @Override
  public Handle newHandle() {
    inUse = true;
    return new UnfailingHandle((ExtendedHandle) usual.newHandle());
  }

  @Override
  public int maxMessagesPerRead() {
    return usual.maxMessagesPerRead();
  }

  @Override
  public MaxMessagesRecvByteBufAllocator maxMessagesPerRead(int messages) {
    usual.maxMessagesPerRead(messages);
    return this;
  }

  private final class UnfailingHandle extends DelegatingHandle implements ExtendedHandle {
    UnfailingHandle(ExtendedHandle handle) {
      super(handle);
    }

    @Override
    public ByteBuf allocate(ByteBufAllocator allocator) {
      try {
        int allowed = allowance.getAsInt();
        if (allowed == 0) {
          return outsideBuffer();
        }
        return guess() <= allowed ? super.allocate(allocator) : allocator.ioBuffer(allowed);
      } catch (OutOfMemoryError | RuntimeException fullOrClosed) {
        // HeapBackPressure meets this again when it moves the bytes in, and can deal with it there.
        return outsideBuffer();
      }
    }

    private static ByteBuf outsideBuffer() {
      return UnpooledByteBufAllocator.DEFAULT.directBuffer(OUTSIDE_BYTES);
    }

    @Override
    public boolean continueReading(UncheckedBooleanSupplier maybeMoreData) {
      return ((ExtendedHandle) delegate()).continueReading(maybeMoreData);
    }
  }
}
