package dev.heapsmith.netty;

import io.netty.buffer.ByteBuf;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.ChannelInputShutdownReadComplete;
import java.util.ArrayDeque;
import java.util.Deque;

/** What a stopped channel has read but not passed on, in order: messages, then the end of input. */
final class Backlog {
  private final Deque<Object> messages = new ArrayDeque<>();
  private long bytes;

  static boolean isEndOfInput(Object event) {
    return event instanceof ChannelInputShutdownEvent
        || event instanceof ChannelInputShutdownReadComplete;
  }

  static int sizeOf(Object message) {
    return message instanceof ByteBuf buffer ? buffer.readableBytes() : 0;
  }

  void add(Object message) {
    bytes += sizeOf(message);
    // A peer that sends a byte at a time must not cost a buffer outside the heap for each.
    if (message instanceof ByteBuf next
        && messages.peekLast() instanceof ByteBuf last
        && !(last.alloc() instanceof HeapByteBufAllocator)
        && last.isWritable(next.readableBytes())) {
      last.writeBytes(next);
      next.release();
    } else {
      messages.add(message);
    }
  }

  Object first() {
    return messages.element();
  }

  /** Puts a buffer with the same bytes in the first message's place. */
  void replaceFirst(ByteBuf same) {
    messages.remove();
    messages.addFirst(same);
  }

  Object removeFirst() {
    bytes -= sizeOf(first());
    return messages.remove();
  }

  boolean isEmpty() {
    return messages.isEmpty();
  }

  long bytes() {
    return bytes;
  }

  boolean hasEndOfInput() {
    return !messages.isEmpty() && isEndOfInput(messages.getLast());
  }
}
