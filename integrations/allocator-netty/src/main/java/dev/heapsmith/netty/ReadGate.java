package dev.heapsmith.netty;

import static dev.heapsmith.netty.ReadBuffers.OUTSIDE_BYTES;
import static io.netty.channel.ChannelOption.ALLOW_HALF_CLOSURE;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.util.ReferenceCountUtil;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Passes one channel's input on to its handlers while the heap has room or the channel has its
 * turn, and keeps it in a backlog otherwise. All its state belongs to the event loop.
 *
 * <p>A stopped channel reads on outside the heap until its backlog is full, because NIO learns only
 * from a read that the peer has gone.
 */
final class ReadGate extends Connection implements ReadBuffers.Policy {
  private static final int LONGEST_BACKLOG = 64 << 10;

  private final ChannelHandlerContext ctx;
  private final Admission admission;
  private final Turns turns;
  private final Backlog backlog = new Backlog();
  private final Runnable waiter = this::resume;

  private int backlogLimit = OUTSIDE_BYTES;
  private boolean autoReadSuspended;
  private boolean readRequested;
  private boolean passingOn;
  private boolean waiting;
  private boolean retired;

  private ReadGate(ChannelHandlerContext ctx, HeapByteBufAllocator allocator) {
    super(ctx.channel(), allocator);
    this.ctx = ctx;
    admission = new Admission(this, allocator);
    turns = allocator.turns;
  }

  static ReadGate install(ChannelHandlerContext ctx, HeapByteBufAllocator allocator) {
    ReadGate gate = new ReadGate(ctx, allocator);
    allocator.occupancy.startCounting();
    ReadBuffers.install(ctx.channel(), gate);
    allocator.turns.add(gate);
    return gate;
  }

  @Override
  public Account account() {
    return account;
  }

  @Override
  public int allowance() {
    if (retired) {
      return Integer.MAX_VALUE;
    }
    return backlog.isEmpty() && mayRead(turns.of(this)) ? admission.readSize() : 0;
  }

  /** Decoders drop the bytes that they have consumed only at the end of a round of reads. */
  @Override
  public boolean allowsAnotherRead() {
    return retired || !occupancy.low.isReached();
  }

  /**
   * The transport is about to close the channel, and the backlog would then go on whether or not
   * its decoder has room. So a channel that needs much stays open until the backlog is through.
   */
  @Override
  public void inputEnded() {
    if (Boolean.TRUE.equals(channel.config().getOption(ALLOW_HALF_CLOSURE))) {
      return;
    }
    draining =
        !backlog.isEmpty()
            && isMuch(account.bytes() + backlog.bytes())
            && channel.config().setOption(ALLOW_HALF_CLOSURE, true);
    if (!draining) {
      retire();
    }
  }

  private boolean mayRead(@Nullable Turn turn) {
    return !watermark().isReached() || turns.permits(turn);
  }

  private Watermark watermark() {
    if (isCongested()) {
      return occupancy.congested;
    }
    return holdsMuch() ? occupancy.low : occupancy.high;
  }

  /** Takes a message, or the end of input, from the transport. */
  void received(Object message) {
    if (!backlog.isEmpty()) {
      backlog.add(message);
      if (!passingOn) {
        readWhileBacklogHasRoom();
      }
    } else if (retired || !(message instanceof ByteBuf)) {
      passOn(message);
    } else {
      // Also if the read was allowed: io_uring allocates for many reads before it delivers one.
      backlog.add(message);
      passOnWhatFits();
    }
  }

  void requestRead() {
    if (backlog.isEmpty()) {
      ctx.read();
      return;
    }
    readRequested = true;
    if (!passingOn) {
      readWhileBacklogHasRoom();
    }
  }

  void resumeIfStopped() {
    if (!backlog.isEmpty()) {
      resume();
    }
  }

  @Override
  void resume() {
    onEventLoop(
        () -> {
          if (backlog.hasEndOfInput()) {
            EpollRenewal.before(this::passOnAsOneRound, channel);
          } else {
            passOnAsOneRound();
          }
        });
  }

  @Override
  void lookForEndOfInput() {
    onEventLoop(
        () -> {
          if (!backlog.isEmpty()) {
            backlogLimit = LONGEST_BACKLOG;
            readWhileBacklogHasRoom();
          }
        });
  }

  @Override
  void stopDraining() {
    onEventLoop(this::retire);
  }

  @Override
  void abort(Throwable cause) {
    onEventLoop(() -> fail(cause));
  }

  private void onEventLoop(Runnable task) {
    try {
      ctx.executor().execute(task);
    } catch (RejectedExecutionException ignored) {
      // The event loop has shut down, and closed the channel.
    }
  }

  private void fail(Throwable cause) {
    if (retired) {
      return;
    }
    while (!backlog.isEmpty()) {
      ReferenceCountUtil.release(backlog.removeFirst());
    }
    retire();
    ctx.fireExceptionCaught(cause);
    var _ = ctx.close();
  }

  private void passOnAsOneRound() {
    // A peer that has not even filled the backlog has no more to send: nobody should wait for it.
    Turn brief = backlog.bytes() < OUTSIDE_BYTES ? turns.of(this) : null;
    long before = backlog.bytes();
    passOnWhatFits();
    if (backlog.bytes() < before) {
      ctx.fireChannelReadComplete();
    }
    if (brief != null) {
      turns.end(brief);
    }
  }

  private void passOnWhatFits() {
    passingOn = true;
    try {
      Watermark awaited = null;
      while (!backlog.isEmpty()) {
        Turn turn = turns.of(this);
        boolean mayRead = mayRead(turn);
        if (mayRead && admission.admitsFirst(backlog)) {
          passOn(backlog.removeFirst());
          awaited = null;
        } else if (awaited != watermark()) {
          // Then look once more: room that was made just before this has woken nobody.
          waiting = true;
          awaited = watermark();
          awaited.addWaiter(waiter);
        } else {
          turns.stopped(this, turn, mayRead);
          break;
        }
      }
      if (backlog.isEmpty() && waiting) {
        stopWaiting();
      }
      readWhileBacklogHasRoom();
    } catch (RuntimeException heapUnusable) {
      fail(heapUnusable);
    } finally {
      passingOn = false;
    }
  }

  /** Ends all waiting. There will be no later chance, so the backlog goes on outside the heap. */
  void retire() {
    if (retired) {
      return;
    }
    retired = true;
    turns.remove(this);
    stopWaiting();
    while (!backlog.isEmpty()) {
      passOn(backlog.removeFirst());
      ctx.fireChannelReadComplete();
    }
    readWhileBacklogHasRoom();
  }

  private void stopWaiting() {
    waiting = false;
    backlogLimit = OUTSIDE_BYTES;
    occupancy.removeWaiter(waiter);
    turns.resumed(this);
  }

  private void passOn(Object message) {
    // First, or this would undo a later handler's turning autoRead off because of the message.
    restoreAutoRead();
    int bytes = Backlog.sizeOf(message);
    Account previous = Account.swapCurrent(account);
    try {
      if (!Backlog.isEndOfInput(message)) {
        ctx.fireChannelRead(message);
      } else if (draining) {
        var _ = ctx.fireChannelReadComplete().close();
      } else {
        ctx.fireUserEventTriggered(message);
      }
    } finally {
      Account.swapCurrent(previous);
    }
    turns.countRead(this, bytes);
  }

  private void readWhileBacklogHasRoom() {
    if (backlog.bytes() >= backlogLimit || backlog.hasEndOfInput()) {
      suspendAutoRead();
      return;
    }
    restoreAutoRead();
    if (readRequested) {
      readRequested = false;
      ctx.read();
    }
  }

  private void suspendAutoRead() {
    if (channel.config().isAutoRead()) {
      autoReadSuspended = true;
      channel.config().setAutoRead(false);
    }
  }

  private void restoreAutoRead() {
    if (autoReadSuspended) {
      autoReadSuspended = false;
      channel.config().setAutoRead(true);
    }
  }
}
