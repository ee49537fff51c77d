package dev.heapsmith.core.front;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;
import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.source.Atomic;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.Turn;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The base class of every heap, and the highest of the four layers: argument checks, the segment
 * calls, the accessors, the error handler, arenas and reconfiguration.
 */
public abstract class Front extends Accessors implements CopyingAllocator {
  /** Up to this size, a block's pages are not worth a look before they are zeroed. */
  private static final long SMALL_CLEARING = 4096;

  /** The heap under all decorators, or null if that was not built on core. */
  final @Nullable BlockHeap base;

  final FailureLoop failures = new FailureLoop(this);

  final CommonBlocks commonBlocks = new CommonBlocks(this);

  final DeferredFrees deferredFrees = new DeferredFrees();

  /** The blocks that only their holder may free: an arena, or the epochs that have retired them. */
  private final Set<Long> heldBlocks = ConcurrentHashMap.newKeySet();

  private final AtomicReference<HeapConfig> config;
  private final Turn turnToReconfigure = new Turn(() -> true);
  private final Queue<Runnable> closeActions = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  /** Prepares to stand in front of another heap, or with null to be a {@link BlockHeap}. */
  @SuppressWarnings("this-escape") // Only a parent heap is shown it, once the heap has a chunk.
  protected Front(HeapConfig config, @Nullable InnerHeap inner) {
    this.config = new AtomicReference<>(config);
    base = inner == null ? (BlockHeap) this : inner.base();
    if (base != null) {
      base.hierarchy.introduce(this);
    }
  }

  /** Allocates once, with checked arguments and no handler. The size may be any from 0 up. */
  protected abstract long take(long size, long alignment);

  /** Reallocates once, with no handler. The address is not 0, but is otherwise unchecked. */
  protected abstract long resize(long address, long size);

  /**
   * Checks that some bytes lie in a live block, and returns memory that holds them, without making
   * an object.
   */
  protected abstract MemorySegment reach(long address, long offset, long bytes);

  /**
   * Puts a configuration in force, or refuses it before any other thread can see it. If this
   * throws, it is called with the old one, in case an {@link Error} has cut it short.
   */
  protected abstract void configure(HeapConfig config);

  /**
   * Runs a change of the configuration, and then the work that it calls for, such as giving memory
   * back.
   */
  protected void runChange(Runnable change) {
    change.run();
  }

  /** Keeps the heap open for an arena, and returns what ends that. */
  protected abstract Runnable lease(boolean shared);

  /** Throws {@link IllegalStateException} if the heap is closed, or the caller is its visitor. */
  protected final void checkCallable() {
    checkState(!closed, "%s is closed", this);
    if (base != null) {
      base.memory.checkCallable();
    }
  }

  /** Tells whether the heap has closed, by itself or with its parent. */
  public final boolean isClosed() {
    return closed || (base != null && base.memory.isClosed());
  }

  /**
   * Throws {@link IllegalArgumentException} for a negative size, or an alignment that is no power
   * of two.
   */
  public static void checkRequest(long size, long alignment) {
    checkArgument(size >= 0, "size %s is negative", size);
    checkArgument(
        LongMath.isPowerOfTwo(alignment), "alignment %s is not a power of two", alignment);
  }

  final long naturalAlignment() {
    return base == null ? Alignments.GRANULE : base.blocks.naturalAlignment();
  }

  @Override
  public long malloc(long size) {
    return malloc(size, naturalAlignment(), true);
  }

  @Override
  public final long malloc(long size, long alignment) {
    return malloc(size, alignment, true);
  }

  /** Unless {@code nullAllowed}, it throws where the handler says {@code RETURN_NULL}. */
  final long malloc(long size, long alignment, boolean nullAllowed) {
    checkRequest(size, alignment);
    try {
      return take(size, alignment);
    } catch (Refusal refusal) {
      return failures.recover(refusal, size, nullAllowed, () -> take(size, alignment));
    }
  }

  @Override
  public final long tryMalloc(long size, long alignment) {
    checkRequest(size, alignment);
    try {
      return take(size, alignment);
    } catch (Refusal refusal) {
      failures.record(refusal, size);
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
      return failures.recover(refusal, size, true, () -> resize(address, size));
    }
  }

  /** Makes an attempt once, and counts it as a failure and returns 0 if it is refused. */
  public final long withoutHandler(long size, LongSupplier attempt) {
    try {
      return attempt.getAsLong();
    } catch (Refusal refusal) {
      failures.record(refusal, size);
      return 0;
    }
  }

  /** Repeats an attempt for as long as the handler asks. Returns 0 for {@code RETURN_NULL}. */
  public final long withHandler(long size, LongSupplier attempt) {
    try {
      return attempt.getAsLong();
    } catch (Refusal refusal) {
      return failures.recover(refusal, size, true, attempt);
    }
  }

  @Override
  public final MemorySegment allocate(long size, long alignment) {
    long address = malloc(size, alignment, true);
    return address == 0 ? MemorySegment.NULL : zeroed(address, 0, size);
  }

  @Override
  public final MemorySegment allocateOrThrow(long size, long alignment) {
    return zeroed(malloc(size, alignment, false), 0, size);
  }

  private MemorySegment zeroed(long address, long from, long size) {
    MemorySegment block = segment(address).asSlice(0, size);
    // That has checked the block. A second check would cost a small one a tenth.
    if (size <= SMALL_CLEARING && base == this && !mayBeUnmapped() && Tables.covers(address)) {
      try {
        Bulk.clear(Posix.EVERYTHING, address + from, size - from);
      } finally {
        reachabilityFence(this);
      }
    } else {
      clear(address, from, size - from);
    }
    return block;
  }

  @Override
  public final ByteBuffer allocateBuffer(int size) {
    return allocateOrThrow(size, 1).asByteBuffer();
  }

  /** Zeroes part of a live block, leaving pages that are untouched so. */
  final void clear(long address, long offset, long bytes) {
    MemorySegment around = reach(address, offset, bytes);
    try {
      if (bytes <= SMALL_CLEARING
          || base == null
          || !base.memory.tryToClearLazily(address, offset, bytes)) {
        Bulk.clear(around, address + offset - around.address(), bytes);
      }
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  public final MemorySegment reallocate(MemorySegment block, long size) {
    long old = addressOf(block);
    long kept = old == 0 ? 0 : Math.min(size, Math.min(block.byteSize(), sizeOf(old)));
    // Once the block has moved, an Error would lose it: the caller has only the old address.
    LongFunction<MemorySegment> rest =
        moved -> moved == 0 ? MemorySegment.NULL : zeroed(moved, kept, size);
    Headroom.ensureWithHeapAside();
    return Headroom.finish(rest, realloc(old, size));
  }

  @Override
  public final void free(MemorySegment block) {
    free(addressOf(block));
  }

  private long addressOf(MemorySegment block) {
    if (!block.isNative() || !block.scope().isAlive()) {
      throw unusable(block.isNative());
    }
    checkNotHeld(block.address());
    return block.address();
  }

  private InvalidBlockException unusable(boolean isNative) {
    checkCallable();
    return new InvalidBlockException(
        this
            + (isNative
                ? " was given a segment whose memory is gone"
                : " was given an on-heap segment"));
  }

  // Each access holds the heap to its end: its addresses stay mapped for as long as that.

  @Override
  protected final long getBits(ValueLayout layout, int bytes, long address, long offset) {
    MemorySegment around = reach(address, offset, bytes);
    try {
      return Bits.get(around, layout, bytes, address + offset);
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  protected final void setBits(
      ValueLayout layout, int bytes, long address, long offset, long bits) {
    MemorySegment around = reach(address, offset, bytes);
    try {
      Bits.set(around, layout, bytes, address + offset, bits);
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  protected final long atomically(
      Atomic kind,
      ValueLayout layout,
      int bytes,
      long address,
      long offset,
      long value,
      long expected) {
    try {
      return kind.apply(reach(address, offset, bytes), layout, address + offset, value, expected);
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  public final void read(long address, long offset, MemorySegment target) {
    MemorySegment around = reach(address, offset, target.byteSize());
    try {
      Bulk.copy(around, address + offset - around.address(), target, 0, target.byteSize());
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  public final void write(long address, long offset, MemorySegment source) {
    MemorySegment around = reach(address, offset, source.byteSize());
    try {
      Bulk.copy(source, 0, around, address + offset - around.address(), source.byteSize());
    } finally {
      reachabilityFence(this);
    }
  }

  @Override
  public Arena openArena() {
    return new HeapArena(this, false);
  }

  @Override
  public Arena openSharedArena() {
    return new HeapArena(this, true);
  }

  /** Tells whether blocks may have any size, and no decorator is to see each request. */
  final boolean isBareWithAnySize() {
    return base == this && base.blocks.blockLimit() == Alignments.MAX_SIZE;
  }

  /** Tells whether a source could unmap a block's memory, were the block wrongly freed. */
  final boolean mayBeUnmapped() {
    return base == null || !base.memory.hasOnlyOwnMemory();
  }

  /** Returns live blocks that are cheap to free for a request. */
  protected long[] victimsFor(long size, long alignment) {
    return blocksIn(base == null ? List.of() : base.blocks.roomFor(size, alignment));
  }

  /** Returns the live blocks that start in some spans. Only a walk finds a decorator's. */
  final long[] blocksIn(List<Span> spans) {
    if (base == this) {
      return base.blocks.blocksIn(spans);
    }
    LongStream.Builder found = LongStream.builder();
    walk(
        (address, _, used) -> {
          if (used && Span.anyContains(spans, address)) {
            found.add(address);
          }
        });
    return found.build().toArray();
  }

  /**
   * Has every call that would free or move a block refuse to, until {@link #freeHeld}. If it
   * throws, it has changed nothing.
   */
  final void hold(Long address) {
    checkNotHeld(address);
    try {
      if (!heldBlocks.add(address)) {
        throw heldBlock(address);
      }
      if (base == this) {
        base.blocks.watch(address);
      }
    } catch (VirtualMachineError e) {
      // The set may fail to grow after it has added the address.
      heldBlocks.remove(address);
      throw e;
    }
  }

  final void freeHeld(long address) {
    if (!heldBlocks.isEmpty()) {
      heldBlocks.remove(address);
    }
    free(address);
  }

  /** Throws {@link InvalidBlockException} for an open arena's segment, or a retired block. */
  protected final void checkNotHeld(long address) {
    if (!heldBlocks.isEmpty() && heldBlocks.contains(address)) {
      throw heldBlock(address);
    }
  }

  private InvalidBlockException heldBlock(long address) {
    return new InvalidBlockException(
        "%s cannot free or move the block at 0x%x: it belongs to an open arena, or is retired"
            .formatted(this, address));
  }

  @Override
  public final HeapConfig config() {
    return requireNonNull(config.get());
  }

  @Override
  public final void reconfigure(Consumer<HeapConfig.Builder> change) {
    checkCallable();
    runChange(() -> turnToReconfigure.run(() -> apply(change)));
    failures.noteReconfigured();
  }

  /** It starts again if the source has made a change meanwhile, or has waited for one. */
  private void apply(Consumer<HeapConfig.Builder> change) {
    HeapConfig before;
    HeapConfig next;
    do {
      before = config();
      next = before.reconfigured(change);
      try {
        configure(next);
      } catch (RuntimeException | Error e) {
        configure(config());
        throw e;
      }
    } while (!config.compareAndSet(before, next));
  }

  /** Returns the counters with this front's own: those of failures and of the handler. */
  protected final HeapStats withFailures(HeapStats.Builder stats) {
    return failures.describe(stats).build();
  }

  final void whenClosed(Runnable action) {
    closeActions.add(action);
  }

  /** Takes note that a subclass has closed the heap. */
  protected final void noteClosed() {
    closed = true;
    for (Runnable action = closeActions.poll(); action != null; action = closeActions.poll()) {
      action.run();
    }
  }

  @Override
  public final String toString() {
    return "heap '" + config().name() + "'";
  }
}
