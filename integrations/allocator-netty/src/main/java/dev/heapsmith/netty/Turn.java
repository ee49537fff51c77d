package dev.heapsmith.netty;

/** One connection's permission to read although its watermark is reached, so that it can finish. */
final class Turn {
  final Connection connection;
  final long startedAt = System.nanoTime();

  /** Whether it was given although the peer is not taking its answers. */
  final boolean despiteUnsentBytes;

  private final long budget;
  private final long heldAtStart;

  // Only the connection's event loop writes this.
  private volatile long bytesRead;

  Turn(Connection connection, long budget, boolean despiteUnsentBytes) {
    this.connection = connection;
    this.budget = budget;
    heldAtStart = connection.account.bytes();
    this.despiteUnsentBytes = despiteUnsentBytes;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  void countRead(int bytes) {
    bytesRead += bytes;
  }

  boolean hasRead() {
    return bytesRead > 0;
  }

  /** Tells whether it has read more than a trickle. */
  boolean hasAdvanced() {
    return bytesRead >= ReadBuffers.OUTSIDE_BYTES;
  }

  /** Both count, as a buffer that has just doubled can take many more bytes at no cost. */
  boolean isSpent() {
    return Math.min(bytesRead, connection.account.bytes() - heldAtStart) > budget;
  }

  /**
   * Tells whether the handlers have consumed a message and given back what they took for it. While
   * they gather one they keep all that is read, except for its framing. A stream of short messages
   * may never leave them empty.
   */
  boolean isFinished() {
    long held = connection.account.bytes();
    return bytesRead > 2 * held && (held <= heldAtStart || !connection.holdsMuch());
  }

  /** Returns when the connection last read, or else when the turn began. */
  long lastActiveAt() {
    return hasRead() ? connection.lastReadAt : startedAt;
  }
}
