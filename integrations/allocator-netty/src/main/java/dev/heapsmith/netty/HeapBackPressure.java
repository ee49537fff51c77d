package dev.heapsmith.netty;

import static java.util.Objects.requireNonNull;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.RejectedExecutionException;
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
 * and at one half if it is not writable. What it has read by then waits outside the heap: 4 KiB, or
 * all that the socket holds if the peer has shut down its output. If the heap is closed, the
 * channel closes at its next read.
 */
public final class HeapBackPressure extends ChannelDuplexHandler {
  private final HeapByteBufAllocator allocator;
  private final Occupancy occupancy;

  /** What was read but not passed on, in order. The channel reads only while this is empty. */
  private final Deque<Object> held = new ArrayDeque<>();

  private final Runnable waiter = this::resumeOnEventLoop;

  // Null unless this is in a pipeline. Whichever thread makes room reads it.
  private volatile @Nullable ChannelHandlerContext context;
  private boolean autoReadSuspended;
  private boolean readRequested;
  private boolean passingOn;

  /** Creates a handler for one channel, whose {@code ChannelOption.ALLOCATOR} this must be. */
  public HeapBackPressure(HeapByteBufAllocator allocator) {
    this.allocator = requireNonNull(allocator, "allocator");
    occupancy = allocator.occupancy;
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) {
    if (ctx.alloc() != allocator) {
      throw new IllegalStateException(
          "HeapBackPressure was given an allocator that is not the channel's: set it as"
              + " ChannelOption.ALLOCATOR, on a server with childOption");
    }
    occupancy.startCounting();
    ReadBuffers.install(ctx.channel(), this::bytesAllowedForRead);
    context = ctx;
  }

  private int bytesAllowedForRead() {
    ChannelHandlerContext ctx = context;
    if (ctx == null) {
      return Integer.MAX_VALUE;
    }
    return held.isEmpty() && !watermark(ctx).isReached() ? occupancy.largestRead() : 0;
  }

  private Watermark watermark(ChannelHandlerContext ctx) {
    return ctx.channel().isWritable() ? occupancy.nearlyFull : occupancy.halfFull;
  }

  @Override
  public void channelRead(ChannelHandlerContext ctx, Object message) {
    if (!held.isEmpty()) {
      held.add(message);
    } else if (message instanceof ByteBuf bytes && bytes.alloc() != allocator) {
      held.add(message);
      passOnWhatFits(ctx);
    } else {
      ctx.fireChannelRead(message);
    }
  }

  @Override
  public void userEventTriggered(ChannelHandlerContext ctx, Object event) {
    if (isEndOfInput(event) && !held.isEmpty()) {
      held.add(event);
    } else {
      ctx.fireUserEventTriggered(event);
    }
  }

  private static boolean isEndOfInput(Object event) {
    return event instanceof ChannelInputShutdownEvent
        || event instanceof ChannelInputShutdownReadComplete;
  }

  @Override
  public void read(ChannelHandlerContext ctx) {
    if (held.isEmpty()) {
      ctx.read();
      return;
    }
    readRequested = true;
    if (!passingOn) {
      suspendAutoRead(ctx);
    }
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext ctx) {
    if (!held.isEmpty()) {
      resumeOnEventLoop();
    }
    ctx.fireChannelWritabilityChanged();
  }

  @Override
  public void channelInactive(ChannelHandlerContext ctx) {
    passOnEverything(ctx);
    ctx.fireChannelInactive();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext ctx) {
    context = null;
    passOnEverything(ctx);
  }

  private void resumeOnEventLoop() {
    ChannelHandlerContext ctx = context;
    try {
      if (ctx != null) {
        ctx.executor().execute(() -> resume(ctx));
      }
    } catch (RejectedExecutionException ignored) {
      // The event loop has shut down, and closed the channel.
    }
  }

  private void resume(ChannelHandlerContext ctx) {
    if (!held.isEmpty() && isEndOfInput(held.getLast())) {
      EpollRenewal.before(() -> passOnAsOneRound(ctx), ctx.channel());
    } else {
      passOnAsOneRound(ctx);
    }
  }

  private void passOnAsOneRound(ChannelHandlerContext ctx) {
    int before = held.size();
    passOnWhatFits(ctx);
    if (held.size() < before) {
      ctx.fireChannelReadComplete();
    }
  }

  private void passOnWhatFits(ChannelHandlerContext ctx) {
    passingOn = true;
    try {
      Watermark awaited = null;
      while (!held.isEmpty()) {
        Watermark watermark = watermark(ctx);
        if (!watermark.isReached() && tryPassOnFirst(ctx)) {
          awaited = null;
        } else if (awaited != watermark) {
          // Then look once more: room that was made just before this has woken nobody.
          watermark.addWaiter(waiter);
          awaited = watermark;
        } else {
          suspendAutoRead(ctx);
          return;
        }
      }
      readIfRequested(ctx);
    } catch (RuntimeException heapUnusable) {
      ctx.fireExceptionCaught(heapUnusable);
      var _ = ctx.close();
    } finally {
      passingOn = false;
    }
  }

  /** Returns false if the heap refuses the first message's bytes. */
  private boolean tryPassOnFirst(ChannelHandlerContext ctx) {
    Object message = held.element();
    if (message instanceof ByteBuf outside && outside.alloc() != allocator) {
      try {
        message = allocator.directBuffer(outside.readableBytes()).writeBytes(outside);
      } catch (OutOfMemoryError full) {
        return false;
      }
      outside.release();
    }
    held.remove();
    passOn(ctx, message);
    return true;
  }

  /** There will be no later chance, so the bytes go on as they are, outside the heap. */
  private void passOnEverything(ChannelHandlerContext ctx) {
    occupancy.halfFull.removeWaiter(waiter);
    occupancy.nearlyFull.removeWaiter(waiter);
    if (!held.isEmpty()) {
      while (!held.isEmpty()) {
        passOn(ctx, held.remove());
      }
      ctx.fireChannelReadComplete();
      readIfRequested(ctx);
    }
  }

  private void passOn(ChannelHandlerContext ctx, Object message) {
    // First, or this would undo a later handler's turning autoRead off because of the message.
    restoreAutoRead(ctx);
    if (isEndOfInput(message)) {
      ctx.fireUserEventTriggered(message);
    } else {
      ctx.fireChannelRead(message);
    }
  }

  private void suspendAutoRead(ChannelHandlerContext ctx) {
    if (ctx.channel().config().isAutoRead()) {
      autoReadSuspended = true;
      ctx.channel().config().setAutoRead(false);
    }
  }

  private void restoreAutoRead(ChannelHandlerContext ctx) {
    if (autoReadSuspended) {
      autoReadSuspended = false;
      ctx.channel().config().setAutoRead(true);
    }
  }

  private void readIfRequested(ChannelHandlerContext ctx) {
    if (readRequested) {
      readRequested = false;
      ctx.read();
    }
  }
}
