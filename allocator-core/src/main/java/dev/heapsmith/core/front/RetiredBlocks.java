package dev.heapsmith.core.front;

import com.google.common.collect.Iterables;
import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.PurgeTimer;
import dev.heapsmith.core.sync.Waiting;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The blocks that one {@link dev.heapsmith.core.Epochs} has yet to free, oldest first. Any thread
 * may free those that {@link Readers} has let go. It holds no lock meanwhile, as a free may call
 * the heap's source.
 */
public final class RetiredBlocks {
  private static final Logger log = LoggerFactory.getLogger(RetiredBlocks.class);
  private static final Duration TICK = Duration.ofMillis(50);

  // A batch shares the cost of one fence.
  private static final int BATCH_BLOCKS = 1024;
  private static final long BATCH_BYTES = 256 << 10;

  // Writers would otherwise run far ahead of a reader that has only lost its processor.
  private static final long THROTTLE_BYTES = 4 << 20;
  private static final long THROTTLE_NANOS = 100_000_000;

  private static final class Block {
    /** Boxed, so that a full Java heap cannot stop its removal after the free. */
    final Long address;

    final long size;
    final long stamp;

    /** The thread that is freeing it now. */
    @Nullable Thread freer;

    /** When a thread first waited for it, or 0. A read that is stuck is waited for only once. */
    long awaitedAt;

    Block(Long address, long size, long stamp) {
      this.address = address;
      this.size = size;
      this.stamp = stamp;
    }
  }

  private final Heap heap;
  private final @Nullable Front front;
  private final Readers readers;

  /** By address. A block stays here until its free has returned. */
  @GuardedBy("this")
  private final SequencedMap<Long, Block> blocks = new LinkedHashMap<>();

  /** Retired since the last batch. Small blocks are rounded up, so that BATCH_BLOCKS fill one. */
  @GuardedBy("this")
  private long batchBytes;

  // These change under the lock.
  private volatile long bytes;
  private volatile long freedBytes;

  private final AtomicReference<@Nullable RuntimeException> firstFailure = new AtomicReference<>();
  private volatile Runnable detach = () -> {};

  private RetiredBlocks(Heap heap, Readers readers) {
    this.heap = heap;
    this.readers = readers;
    front = heap instanceof Front ours ? ours : null;
  }

  /** Creates an empty list, from which the timer and the heap's refused requests free blocks. */
  public static RetiredBlocks attachTo(Heap heap, Readers readers) {
    RetiredBlocks retired = new RetiredBlocks(heap, readers);
    Runnable leaveHeap = DeferredFrees.attach(heap, retired);
    PurgeTimer.Task<RetiredBlocks> timer = PurgeTimer.every(TICK, retired, RetiredBlocks::tick);
    retired.detach =
        () -> {
          timer.cancel();
          leaveHeap.run();
        };
    return retired;
  }

  /** See {@link dev.heapsmith.core.Epochs#retire}. */
  public void add(long address) {
    if (enqueue(address)) {
      freeUnreachable();
      if (bytes > THROTTLE_BYTES) {
        awaitReaders(System.nanoTime(), THROTTLE_NANOS);
      }
    }
  }

  /** Returns whether the block has filled a batch. */
  @SuppressWarnings("NonAtomicVolatileUpdate")
  private synchronized boolean enqueue(Long address) {
    Block earlier = blocks.get(address);
    if (earlier != null && earlier.freer == null) {
      throw new InvalidBlockException(
          "%s cannot retire the block at 0x%x: it is retired already".formatted(heap, address));
    } else if (earlier != null && earlier.freer != Thread.currentThread()) {
      // Until that free has returned, a second retire looks like the first of a new block there.
      Waiting.on(this, Long.MAX_VALUE, () -> !isListed(earlier));
      return enqueue(address);
    } else if (earlier != null) {
      // The caller's own free, further up its stack, has already let the address be reused.
      remove(earlier);
    }
    readers.checkOpen();
    long size = heap.sizeOf(address);
    if (front != null) {
      front.checkCallable();
    }
    try {
      blocks.put(address, new Block(address, size, readers.stamp()));
      if (front != null) {
        front.hold(address);
      }
    } catch (Throwable e) {
      // The block is still the caller's, who may free it. It must not be freed again later.
      blocks.remove(address);
      throw e;
    }
    bytes += size;
    batchBytes += Math.max(size, BATCH_BYTES / BATCH_BLOCKS);
    boolean isFull = batchBytes >= BATCH_BYTES;
    batchBytes = isFull ? 0 : batchBytes;
    return isFull;
  }

  private synchronized boolean isListed(Block block) {
    return blocks.get(block.address) == block;
  }

  private void tick() {
    readers.tick();
    if (front == null || front.base == null || !front.base.memory.isConfined()) {
      freeUnreachable();
    }
  }

  /** Frees the blocks that no read can reach. It waits for nothing. */
  void freeUnreachable() {
    Block oldest = oldest();
    if (oldest != null) {
      freeBelow(readers.horizon(oldest.stamp));
    }
  }

  /** Skips a block that the caller itself is freeing: that free may have called back to here. */
  private synchronized @Nullable Block oldest() {
    return Iterables.find(blocks.values(), block -> block.freer != Thread.currentThread(), null);
  }

  // One at a time, so that whatever a free throws, the others are still listed.
  private void freeBelow(long horizon) {
    Headroom.ensure();
    for (Block block = claim(horizon); block != null; block = claim(horizon)) {
      try {
        if (front != null) {
          front.freeHeld(block.address);
        } else {
          heap.free(block.address);
        }
      } catch (RuntimeException e) {
        // A heap that has closed has taken its blocks with it. Any other failure is not the fault
        // of the call that happens to free the block.
        if (!isHeapClosed(e) && firstFailure.compareAndSet(null, e)) {
          log.warn("{} failed to free a retired block", heap, e);
        }
      } finally {
        remove(block);
      }
    }
  }

  private boolean isHeapClosed(RuntimeException thrown) {
    return front != null ? front.isClosed() : thrown.getClass() == IllegalStateException.class;
  }

  private synchronized @Nullable Block claim(long horizon) {
    for (Block block : blocks.values()) {
      if (block.stamp >= horizon) {
        break;
      } else if (block.freer == null) {
        block.freer = Thread.currentThread();
        return block;
      }
    }
    return null;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  private synchronized void remove(Block block) {
    if (blocks.remove(block.address, block)) {
      bytes -= block.size;
      freedBytes += block.size;
      notifyAll();
    }
  }

  /**
   * Frees the blocks that are retired now, as other threads' reads end. It gives up some time after
   * {@code start}, or after the first wait for the same block if that was earlier.
   */
  void awaitReaders(long start, long patienceNanos) {
    long goal = readers.horizonOfCaller();
    for (int round = 0; ; round++) {
      freeUnreachable();
      Block oldest = oldest();
      if (oldest == null
          || oldest.stamp >= goal
          || Math.max(System.nanoTime() - start, nanosAwaited(oldest)) >= patienceNanos) {
        return;
      }
      Waiting.pause(round);
    }
  }

  private synchronized long nanosAwaited(Block block) {
    long now = System.nanoTime();
    block.awaitedAt = block.awaitedAt == 0 ? now : block.awaitedAt;
    return now - block.awaitedAt;
  }

  public long bytes() {
    return bytes;
  }

  long freedBytes() {
    return freedBytes;
  }

  /** Returns what a refusal's message adds, which is nothing if nothing is retired. */
  String describe() {
    long retired = bytes;
    return retired == 0
        ? ""
        : "; "
            + retired
            + " bytes are retired"
            + readers.describeOldest().map(read -> ", and " + read).orElse("");
  }

  /** See {@link dev.heapsmith.core.Epochs#close}. */
  public void close() {
    if (front != null && !front.isClosed()) {
      front.checkCallable();
    }
    readers.shut();
    freeBelow(Long.MAX_VALUE);
    synchronized (this) {
      // The caller may close the heap next, so other threads' frees must be over too.
      Waiting.on(this, Long.MAX_VALUE, () -> oldest() == null);
    }
    detach.run();
    RuntimeException failure = firstFailure.getAndSet(null);
    if (failure != null) {
      throw failure;
    }
  }
}
