package dev.heapsmith.netty;

import io.netty.channel.Channel;
import io.netty.channel.ChannelOutboundBuffer;

/** A channel as {@link Turns} sees it. Any thread may call these methods. */
abstract class Connection {
  /** Room for a TLS record or an HTTP/2 frame, in a buffer that grows by doubling. */
  private static final int LITTLE = 32 << 10;

  /** In a small heap less is little, or a few dozen connections would leave no room for turns. */
  private static final int LITTLE_PER_HEAP = 512;

  final Occupancy occupancy;

  final Channel channel;
  final Account account;

  /** When it last passed bytes on to its handlers, by {@link System#nanoTime}. */
  volatile long lastReadAt = System.nanoTime();

  /** Whether its peer has gone, and it stays open only to pass on what it has read. */
  volatile boolean draining;

  /** Whether its peer was too slow to finish a message in a turn. The lock of Turns guards this. */
  boolean slow;

  Connection(Channel channel, HeapByteBufAllocator allocator) {
    this.channel = channel;
    occupancy = allocator.occupancy;
    account = new Account(allocator, () -> allocator.turns.endIfFinished(this));
  }

  /** Has it pass on what it has read, and read on, as far as it may. */
  abstract void resume();

  /** Has it read further outside the heap, to find out whether its peer has gone. */
  abstract void lookForEndOfInput();

  /** Has it pass on what it has read, whether or not there is room, and so end its draining. */
  abstract void stopDraining();

  /** Tells its handlers why, and closes it. */
  abstract void abort(Throwable cause);

  final boolean holdsMuch() {
    return isMuch(account.bytes());
  }

  final boolean isMuch(long bytes) {
    return bytes > Math.min(LITTLE, occupancy.limit() / LITTLE_PER_HEAP);
  }

  /**
   * Tells whether its socket is full. Writes that a handler holds back do not count: they may wait
   * for a read, as in a TLS handshake.
   */
  final boolean waitsForPeer() {
    ChannelOutboundBuffer outbound = channel.unsafe().outboundBuffer();
    return outbound != null && !outbound.isEmpty();
  }

  /** Tells whether so much waits for its peer that the channel is not writable. */
  final boolean isCongested() {
    return !channel.isWritable() && waitsForPeer();
  }

  /** Returns about how much closing it would free. The account lacks other threads' answers. */
  final long heldBytes() {
    ChannelOutboundBuffer outbound = channel.unsafe().outboundBuffer();
    return Math.max(account.bytes(), outbound == null ? 0 : outbound.totalPendingWriteBytes());
  }
}
