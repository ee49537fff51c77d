package dev.heapsmith.core;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.InvalidBlockException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/**
 * The part of {@link Heap} that does not depend on where blocks lie: argument checks, the segment
 * tier, the error handler, reconfiguration and arenas.
 */
public abstract class AbstractHeap extends CopyingAllocator {
  private final FailureLoop failures = new FailureLoop();
  private final Object reconfiguring = new Object();
  private final Queue<Runnable> closeActions = new ConcurrentLinkedQueue<>();
  private final OutOfLine mallocZeroed =
      new OutOfLine((size, alignment) -> zeroed(malloc(size, alignment), size));
  private volatile HeapConfig config;

  AbstractHeap(HeapConfig config) {
    this.config = config;
  }

  /** Allocates once, with checked arguments and no handler. The size may be any from 0 up. */
  protected abstract long take(long size, long alignment) throws Refusal;

  /** Reallocates once, with no handler. The address is not 0, but is otherwise unchecked. */
  protected abstract long resize(long address, long size) throws Refusal;

  /** Puts a checked configuration in force. If this throws, it is called with the old one. */
  protected abstract void apply(HeapConfig next);

  /** Returns the alignment that every block has. */
  protected abstract long naturalAlignment();

  /** Returns a number that changes with each free, here or in a heap that shares our source. */
  abstract long freeCount();

  /** Throws {@link IllegalStateException} if the heap is closed. */
  protected abstract void checkOpen();

  @Override
  public long malloc(long size) {
    return malloc(size, naturalAlignment(), true);
  }

  @Override
  public final long malloc(long size, long alignment) {
    return malloc(size, alignment, true);
  }

  private long malloc(long size, long alignment, boolean nullAllowed) {
    checkRequest(size, alignment);
    try {
      return take(size, alignment);
    } catch (Refusal refusal) {
      return failures.recover(this, refusal, size, nullAllowed, () -> take(size, alignment));
    }
  }

  @Override
  public final long tryMalloc(long size, long alignment) {
    checkRequest(size, alignment);
    try {
      return take(size, alignment);
    } catch (Refusal refusal) {
      failures.record(this, refusal, size);
      return 0;
    }
  }

  @Override
  public final long realloc(long address, long size) {
    if (address == 0) {
      return malloc(size);
    }
    checkRequest(size, 1);
    try {
      return resize(address, size);
    } catch (Refusal refusal) {
      return failures.recover(this, refusal, size, true, () -> resize(address, size));
    }
  }

  @Override
  public final MemorySegment allocate(long size, long alignment) {
    long address = mallocZeroed.apply(size, alignment);
    return address == 0 ? MemorySegment.NULL : segment(address).asSlice(0, size);
  }

  @Override
  final MemorySegment allocateOrThrow(long size, long alignment) {
    return segment(zeroed(malloc(size, alignment, false), size)).asSlice(0, size);
  }

  private long zeroed(long address, long size) {
    if (address != 0) {
      Zeroing.clear(segment(address).asSlice(0, size));
    }
    return address;
  }

  @Override
  public final MemorySegment reallocate(MemorySegment block, long size) {
    long old = addressOf(block);
    long kept = old == 0 ? 0 : Math.min(size, Math.min(block.byteSize(), segment(old).byteSize()));
    long address = realloc(old, size);
    if (address == 0) {
      return MemorySegment.NULL;
    }
    MemorySegment resized = segment(address).asSlice(0, size);
    Zeroing.clear(resized.asSlice(kept));
    return resized;
  }

  @Override
  public final void free(MemorySegment block) {
    free(addressOf(block));
  }

  private long addressOf(MemorySegment block) {
    if (!block.isNative() || !block.scope().isAlive()) {
      throw unusable(block.isNative());
    }
    return block.address();
  }

  private InvalidBlockException unusable(boolean isNative) {
    checkOpen();
    return new InvalidBlockException(
        this
            + (isNative
                ? " was given a segment whose memory is gone"
                : " was given an on-heap segment"));
  }

  /** Returns the error for an address at which no live block starts. */
  protected final InvalidBlockException notABlock(long address, String because) {
    return new InvalidBlockException(
        "%s has no live block at 0x%x: %s".formatted(this, address, because));
  }

  private static void checkRequest(long size, long alignment) {
    checkArgument(size >= 0, "size %s is negative", size);
    checkArgument(
        LongMath.isPowerOfTwo(alignment), "alignment %s is not a power of two", alignment);
  }

  @Override
  public final HeapConfig config() {
    return config;
  }

  @Override
  public final void reconfigure(Consumer<HeapConfig.Builder> change) {
    synchronized (reconfiguring) {
      checkOpen();
      HeapConfig before = config;
      HeapConfig next = before.reconfigured(change);
      NestedSource.checkNoCycle(this, next);
      config = next;
      try {
        apply(next);
      } catch (RuntimeException | Error e) {
        config = before;
        apply(before);
        throw e;
      }
      failures.noteReconfigured();
    }
    reconfigured();
  }

  /** Does what follows from a new configuration and may call the source. No lock is held. */
  void reconfigured() {}

  @Override
  public final Arena openArena() {
    return new HeapArena(this);
  }

  /** Returns how many calls ended without a block. */
  final long failureCount() {
    return failures.count();
  }

  final void whenClosed(Runnable action) {
    closeActions.add(action);
  }

  final void runCloseActions() {
    for (Runnable action = closeActions.poll(); action != null; action = closeActions.poll()) {
      action.run();
    }
  }

  @Override
  public final String toString() {
    return "heap '" + config.name() + "'";
  }
}
