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
  private static final FastThreadLocal<@Nullable Account> CURRENT = new FastThreadLocal<>();

  private final HeapByteBufAllocator allocator;
  private final Runnable onRelease;
  private final AtomicLong bytes = new AtomicLong();

  /** The buffer that grew last, which is where a decoder is gathering a message, if anywhere. */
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
    if (growth > 0) {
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
   * Tells whether the decoder's buffer can take so many more bytes. A decoder whose buffer fails to
   * grow loses them, so they must wait until it can.
   *
   * @param inPlace whether to count on the heap's extending the block, which needs less room than a
   *     copy but is not certain
   */
  boolean canCumulate(int incoming, boolean inPlace) {
    ByteBuf buffer = cumulation;
    if (buffer == null || buffer.maxFastWritableBytes() >= incoming) {
      return true;
    }
    int needed = Math.clamp((long) buffer.writerIndex() + incoming, 0, buffer.maxCapacity());
    int grown = allocator.calculateNewCapacity(needed, buffer.maxCapacity());
    return allocator.canAllocate(inPlace ? grown - buffer.capacity() : grown);
  }
}
