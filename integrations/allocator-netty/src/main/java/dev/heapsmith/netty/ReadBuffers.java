package dev.heapsmith.netty;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.MaxMessagesRecvByteBufAllocator;
import io.netty.util.UncheckedBooleanSupplier;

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
  static final int OUTSIDE_BYTES = 4096;

  /** Decides about a channel's reads, on its event loop. */
  interface Policy {
    /** Returns the account to which the buffers are charged. */
    Account account();

    /** Returns how many bytes of the heap the next read may use. */
    int allowance();

    /** Tells whether another read may follow before {@code channelReadComplete}. */
    boolean allowsAnotherRead();

    /** Called when a read finds the end of input, before the transport acts on that. */
    void inputEnded();
  }

  private final MaxMessagesRecvByteBufAllocator usual;
  private final Policy policy;
  private boolean inUse;

  private ReadBuffers(MaxMessagesRecvByteBufAllocator usual, Policy policy) {
    this.usual = usual;
    this.policy = policy;
  }

  /** Takes over a channel's reads. */
  static void install(Channel channel, Policy policy) {
    ReadBuffers buffers = new ReadBuffers(channel.config().getRecvByteBufAllocator(), policy);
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
      Account previous = Account.swapCurrent(policy.account());
      try {
        int allowed = policy.allowance();
        if (allowed == 0) {
          return outsideBuffer();
        }
        return guess() <= allowed ? super.allocate(allocator) : allocator.ioBuffer(allowed);
      } catch (OutOfMemoryError | RuntimeException fullOrClosed) {
        // HeapBackPressure meets this again when it moves the bytes in, and can deal with it there.
        return outsideBuffer();
      } finally {
        Account.swapCurrent(previous);
      }
    }

    private static ByteBuf outsideBuffer() {
      return UnpooledByteBufAllocator.DEFAULT.directBuffer(OUTSIDE_BYTES);
    }

    @Override
    public void lastBytesRead(int bytes) {
      super.lastBytesRead(bytes);
      if (bytes < 0) {
        policy.inputEnded();
      }
    }

    @Override
    public boolean continueReading() {
      return super.continueReading() && policy.allowsAnotherRead();
    }

    @Override
    public boolean continueReading(UncheckedBooleanSupplier maybeMoreData) {
      return ((ExtendedHandle) delegate()).continueReading(maybeMoreData)
          && policy.allowsAnotherRead();
    }
  }
}
