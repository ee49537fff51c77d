package dev.heapsmith.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;

/**
 * Registers a half-closed epoll channel anew, unseen by its other handlers, and then runs an
 * action.
 *
 * <p>Netty takes a channel out of epoll once its input has ended and no write is pending, and up to
 * 4.2.22 at least it cannot put it back: the next write that has to wait for the peer fails with
 * {@code ENOENT}. The answers to bytes that were held back are such writes.
 */
final class EpollRenewal extends ChannelInboundHandlerAdapter {
  private final Runnable action;

  private EpollRenewal(Runnable action) {
    this.action = action;
  }

  /** Runs an action that may write, renewing the channel first if it is one of epoll's. */
  static void before(Runnable action, Channel halfClosed) {
    if (!halfClosed.getClass().getPackageName().endsWith(".channel.epoll")) {
      action.run();
    } else if (halfClosed.isOpen() && halfClosed.pipeline().get(EpollRenewal.class) == null) {
      halfClosed.pipeline().addFirst(new EpollRenewal(action));
    }
  }

  @Override
  public void handlerAdded(ChannelHandlerContext ctx) {
    ctx.deregister()
        .addListener(
            _ -> {
              if (ctx.channel().isOpen()) {
                var _ = ctx.channel().eventLoop().register(ctx.channel());
              }
            });
  }

  @Override
  public void channelUnregistered(ChannelHandlerContext ctx) {
    if (!ctx.channel().isOpen()) {
      // It was closed meanwhile, and Netty empties the pipeline before it would tell of that.
      ctx.fireChannelInactive().fireChannelUnregistered();
    }
  }

  @Override
  public void channelRegistered(ChannelHandlerContext ctx) {
    ctx.pipeline().remove(this);
    action.run();
    // The new registration does not know of writes that were waiting for the peer.
    ctx.flush();
  }
}
