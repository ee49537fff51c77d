package dev.heapsmith.netty;

import static java.util.Objects.requireNonNull;

import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import org.jspecify.annotations.Nullable;

/**
 * Stops a connection from reading while its heap is nearly full, and resumes when there is room.
 * Give each channel its own, first in the pipeline and before the first read.
 *
 * {@snippet :
 * channel.pipeline().addFirst(new HeapBackPressure(allocator));
 * }
 *
 * <p>A channel stops when three quarters of {@code max-size} are used or the heap refuses a read,
 * and at one half if its socket is full or it holds more than 32 KiB or 1/512 of the limit. Stopped
 * channels take turns at reading on, so that their decoders can finish a message and free it. If
 * none can, the channel that holds most gets an {@link java.io.IOException} and is closed. If the
 * heap is closed, the channel closes at its next read.
 */
public final class HeapBackPressure extends ChannelDuplexHandler {
  // The path of a read: ReadBuffers gives it a buffer, and the channel's ReadGate keeps that in a
  // Backlog until two things hold. A Watermark of the Occupancy is not reached, or Turns has given
  // the channel a Turn; and Admission finds room to decode it. What the handlers then allocate goes
  // to the channel's Account. If nobody gets anywhere, Deadlock makes room.

  private final HeapByteBufAllocator allocator;

  // Null until this has been accepted into a pipeline.
  private @Nullable ReadGate gate;

  /** Creates a handler for one channel, whose {@code ChannelOption.ALLOCATOR} this must be. */
  public HeapBackPressure(HeapByteBufAllocator allocator) {
    this.allocator = requireNonNull(allocator, "allocator");
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) {
    if (ctx.alloc() != allocator) {
      throw new IllegalStateException(
          "HeapBackPressure was given an allocator that is not the channel's: set it as"
              + " ChannelOption.ALLOCATOR, on a server with childOption");
    }
    gate = ReadGate.install(ctx, allocator);
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    requireNonNull(gate).received(message);
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    if (Backlog.isEndOfInput(event)) {
      requireNonNull(gate).received(event);
    } else {
      ctx.fireUserEventTriggered(event);
    }
  }

  @Override
  public void read(ChannelHandlerContext ctx) {
    requireNonNull(gate).requestRead();
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    requireNonNull(gate).resumeIfStopped();
    ctx.fireChannelWritabilityChanged();
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    requireNonNull(gate).retire();
    ctx.fireChannelInactive();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext ctx) {
    if (gate != null) {
      gate.retire();
    }
  }
}
