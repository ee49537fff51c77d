package dev.heapsmith.netty;

import io.netty.buffer.ByteBuf;
import io.netty.util.concurrent.FastThreadLocal;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The memory that one connection holds: the live buffers that were allocated for its reads, or by
 * its handlers while they handled a read.
 */
final class Account {
  /** Of TLS, and by default of an HTTP/2 frame. */
  private static final int LARGEST_RECORD = 16 << 10;

  /** A heap gives a block of this share of its limit a chunk of its own. */
  private static final int LARGE_BLOCKS_PER_HEAP = 16;

  private static final FastThreadLocal<@Nullable Account> CURRENT = new FastThreadLocal<>();

  private final HeapByteBufAllocator allocator;
  private final Runnable onRelease;
  private final AtomicLong bytes = new AtomicLong();

  /** The largest buffer that has grown, which is where a decoder gathers a message, if anywhere. */
  private volatile @Nullable ByteBuf cumulation;

  Account(HeapByteBufAllocator allocator, Runnable onRelease) {
    this.allocator = allocator;
    this.onRelease = onRelease;
  }

  /** Returns the account to which this thread's new buffers from an allocator are charged. */
  static @Nullable Account current(HeapByteBufAllocator allocator) {
    Account account = allocator.occupancy.isCounting() ? CURRENT.get() : null;
    return account != null && account.allocator == allocator ? account : null;
  }

  /** Charges this thread's new buffers to an account, and returns the one to restore afterwards. */
  static @Nullable Account swapCurrent(@Nullable Account account) {
    Account previous = CURRENT.get();
    CURRENT.set(account);
    return previous;
  }

  long bytes() {
    return bytes.get();
  }

  void allocated(long size) {
    bytes.addAndGet(size);
  }

  void resized(ByteBuf buffer, long growth) {
    bytes.addAndGet(growth);
    ByteBuf largest = cumulation;
    if (growth > 0 && (largest == null || buffer.capacity() >= largest.capacity())) {
      cumulation = buffer;
    }
  }

  @SuppressWarnings("ReferenceEquality") // Buffers are equal when their bytes are.
  void released(ByteBuf buffer, long size) {
    if (cumulation == buffer) {
      cumulation = null;
    }
    bytes.addAndGet(-size);
    onRelease.run();
  }

  /**
   * Tells whether the heap has what decoders are likely to ask for when they are given a read,
   * whose buffer is in this account already. A decoder that is refused memory loses the read, so
   * the read must wait instead.
   */
  boolean hasRoomToDecode(int readBytes) {
    // A read may complete a record that began in earlier ones, and buffers grow by doubling.
    long decoded = (long) readBytes + LARGEST_RECORD;
    // TLS puts it into a new buffer, and the next decoder may copy that into one of its own.
    long copies = 4 * Long.highestOneBit(decoded);
    ByteBuf buffer = cumulation;
    return allocator.canAllocate(Math.max(copies, buffer == null ? 0 : growth(buffer, decoded)));
  }

  private long growth(ByteBuf buffer, long decodedBytes) {
    long incoming = Math.min(decodedBytes, bytes() - buffer.capacity());
    if (incoming <= buffer.maxFastWritableBytes()) {
      return 0;
    }
    int needed = Math.clamp(buffer.writerIndex() + incoming, 0, buffer.maxCapacity());
    int grown = allocator.calculateNewCapacity(needed, buffer.maxCapacity());
    // A block in a chunk of its own grows in place, and there may be no room for a second copy.
    return buffer.capacity() >= allocator.occupancy.limit() / LARGE_BLOCKS_PER_HEAP
        ? grown - buffer.capacity()
        : grown;
  }
}
