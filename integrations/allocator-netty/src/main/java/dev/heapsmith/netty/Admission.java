package dev.heapsmith.netty;

import static dev.heapsmith.netty.ReadBuffers.OUTSIDE_BYTES;

import io.netty.buffer.ByteBuf;

/** Fits one connection's reads to the heap: how large one may be, and whether it has room yet. */
final class Admission {
  private static final int READS_PER_HEAP = 128;

  private final Connection connection;
  private final HeapByteBufAllocator allocator;
  private final Account account;
  private final Occupancy occupancy;

  Admission(Connection connection, HeapByteBufAllocator allocator) {
    this.connection = connection;
    this.allocator = allocator;
    account = connection.account;
    occupancy = allocator.occupancy;
  }

  /** Returns the size of the next read. Its answers must fit in the holes of a nearly full heap. */
  int readSize() {
    long fitting = Math.max(0, occupancy.room()) / (READS_PER_HEAP / 2);
    if (occupancy.low.isReached()) {
      // A decoder's buffer grows to fit its reads, and stays so while a byte is left in it.
      fitting = Math.min(fitting, account.bytes() / 8);
    }
    long bytes = Math.max(OUTSIDE_BYTES, Long.highestOneBit(fitting));
    return Math.clamp(Math.min(bytes, largestRead()), 1, Integer.MAX_VALUE);
  }

  private long largestRead() {
    return occupancy.limit() / READS_PER_HEAP;
  }

  /**
   * Moves a backlog's first message into the heap if need be. Returns false if the heap has no room
   * for its bytes, or to decode them.
   */
  boolean admitsFirst(Backlog backlog) {
    if (!(backlog.first() instanceof ByteBuf bytes)) {
      return true;
    }
    if (bytes.alloc() != allocator || isWasteful(bytes)) {
      bytes = tryCopyIntoHeap(bytes);
      backlog.replaceFirst(bytes);
    }
    return bytes.alloc() == allocator
        && (!connection.holdsMuch() || account.hasRoomToDecode(bytes.readableBytes()));
  }

  /** An aggregator keeps each read's whole buffer, however little the read has put into it. */
  private boolean isWasteful(ByteBuf bytes) {
    return bytes.writableBytes() > bytes.capacity() / 8
        && account.bytes() - bytes.capacity() > largestRead();
  }

  /** Returns a copy and releases the original, or returns the original if the heap is full. */
  private ByteBuf tryCopyIntoHeap(ByteBuf original) {
    ByteBuf copy;
    Account previous = Account.swapCurrent(account);
    try {
      copy = allocator.directBuffer(original.readableBytes());
    } catch (OutOfMemoryError full) {
      return original;
    } finally {
      Account.swapCurrent(previous);
    }
    copy.writeBytes(original);
    original.release();
    return copy;
  }
}
