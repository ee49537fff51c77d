package dev.heapsmith.core.front;

import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/**
 * The base class of every heap, and the only one: argument checks, the segment calls, the
 * accessors, the error handler and reconfiguration. The rest it passes to a {@link Store}.
 */
public abstract class Front extends Accessors implements CopyingAllocator {
  /** Up to this size, a block's pages are not worth a look before they are zeroed. */
  private static final long SMALL_CLEARING = 4096;

  final Store store;

  final FailureLoop failures = new FailureLoop();

  /** The blocks that arenas have handed out whole, and that only they may free. */
  private final Set<Long> arenaBlocks = ConcurrentHashMap.newKeySet();

  private final AtomicReference<HeapConfig> config;
  private final Queue<Runnable> closeActions = new ConcurrentLinkedQueue<>();

  private final OutOfLine sizeOutOfLine = new OutOfLine(address -> sizeOf(address));

  // All heaps share the accessors, which must stay small enough to be inlined.
  private final OutOfLine.Lookup reachByStore = new OutOfLine.Lookup(this::reachByStore);

  @SuppressWarnings(
      "this-escape") // Only a parent's handler is shown it, once the heap has a chunk.
  protected Front(HeapConfig config, Store store) {
    this.config = new AtomicReference<>(config);
    this.store = store;
    Chunks chunks = store.chunks();
    if (chunks != null) {
      chunks.family.introduce(this);
    }
  }

  /** Allocates once, with checked arguments and no handler. The size may be any from 0 up. */
  protected long take(long size, long alignment) {
    return store.take(size, alignment);
  }

  /** Reallocates once, with no handler. The address is not 0, but is otherwise unchecked. */
  protected long resize(long address, long size) {
    checkNotInArena(address);
    return store.resize(address, size);
  }

  /**
   * Checks that some bytes lie in a live block, and returns memory that holds them, without making
   * an object.
   */
  protected MemorySegment reach(long address, long offset, long bytes) {
    return reachByStore.apply(address, offset, bytes);
  }

  private MemorySegment reachByStore(long address, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, sizeOf(address));

    Chunks chunks = store.chunks();
    return chunks != null && chunks.family.staysMapped()
        ? Posix.EVERYTHING
        : store.memoryAround(address);
  }

  @Override
  public long malloc(long size) {
    return malloc(size, store.naturalAlignment(), true);
  }

  @Override
  public final long malloc(long size, long alignment) {
    return malloc(size, alignment, true);
  }

  private long malloc(long size, long alignment, boolean nullAllowed) {
    Fronts.checkRequest(size, alignment);
    try {
      return take(size, alignment);
    } catch (Refusal refusal) {
      return failures.recover(this, refusal, size, nullAllowed, () -> take(size, alignment));
    }
  }

  @Override
  public final long tryMalloc(long size, long alignment) {
    Fronts.checkRequest(size, alignment);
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
    Fronts.checkRequest(size, 1);
    try {
      return resize(address, size);
    } catch (Refusal refusal) {
      return failures.recover(this, refusal, size, true, () -> resize(address, size));
    }
  }

  @Override
  public void free(long address) {
    if (address != 0) {
      checkNotInArena(address);
      store.free(address);
    }
  }

  @Override
  public long sizeOf(long address) {
    return store.sizeOf(address);
  }

  @Override
  public MemorySegment segment(long address) {
    long size = sizeOutOfLine.apply(address);
    MemorySegment memory = store.memoryAround(address);
    return memory.asSlice(address - memory.address(), size);
  }

  @Override
  public long relocate(long address) {
    checkNotInArena(address);
    return store.relocate(address);
  }

  @Override
  public final MemorySegment allocate(long size, long alignment) {
    long address = malloc(size, alignment, true);
    return address == 0 ? MemorySegment.NULL : zeroed(address, size);
  }

  @Override
  public final MemorySegment allocateOrThrow(long size, long alignment) {
    return zeroed(malloc(size, alignment, false), size);
  }

  private MemorySegment zeroed(long address, long size) {
    clear(address, 0, size);
    return segment(address).asSlice(0, size);
  }

  @Override
  public final ByteBuffer allocateBuffer(int size) {
    return allocateOrThrow(size, 1).asByteBuffer();
  }

  final long mallocZeroed(long size, long alignment) {
    long address = malloc(size, alignment, false);
    clear(address, 0, size);
    return address;
  }

  /** Returns a zeroed block for an arena to cut up, or 0 if each request should be a block. */
  final long takeCommonBlock(long size) {
    try {
      long address = store.mayShareBlocks() ? take(size, Alignments.GRANULE) : 0;
      if (address != 0) {
        clear(address, 0, size);
      }
      return address;
    } catch (Refusal noRoomToSpare) {
      return 0;
    }
  }

  final void clear(long address, long offset, long bytes) {
    if (bytes <= SMALL_CLEARING || store.chunks() == null) {
      MemorySegment memory = reach(address, offset, bytes);
      try {
        Bulk.clear(memory, address + offset - memory.address(), bytes);
      } finally {
        reachabilityFence(this);
      }
    } else {
      store.clear(address, offset, bytes);
    }
  }

  @Override
  public final MemorySegment reallocate(MemorySegment block, long size) {
    long old = addressOf(block);
    long kept = old == 0 ? 0 : Math.min(size, Math.min(block.byteSize(), sizeOf(old)));
    // Once the block has moved, an Error would lose it: the caller has only the old address.
    Headroom.ensureWithReserve();
    long address = realloc(old, size);
    while (address != 0) {
      try {
        clear(address, kept, size - kept);
        return segment(address).asSlice(0, size);
      } catch (OutOfMemoryError full) {
        Headroom.spendReserve(full);
      }
    }
    return MemorySegment.NULL;
  }

  @Override
  public final void free(MemorySegment block) {
    free(addressOf(block));
  }

  private long addressOf(MemorySegment block) {
    if (!block.isNative() || !block.scope().isAlive()) {
      throw unusable(block.isNative());
    }
    checkNotInArena(block.address());
    return block.address();
  }

  /** Has every call that would free or move a block refuse to, until {@link #freeForArena}. */
  final void reserveForArena(long address) {
    arenaBlocks.add(address);
    store.keepOffFastPaths(address);
  }

  final void freeForArena(long address) {
    if (!arenaBlocks.isEmpty()) {
      arenaBlocks.remove(address);
    }
    free(address);
  }

  /** Throws {@link InvalidBlockException} for the address of an open arena's segment. */
  public final void checkNotInArena(long address) {
    if (!arenaBlocks.isEmpty() && arenaBlocks.contains(address)) {
      throw new InvalidBlockException(
          "%s cannot free or move the block at 0x%x: it belongs to an open arena"
              .formatted(this, address));
    }
  }

  private InvalidBlockException unusable(boolean isNative) {
    store.checkCallable();
    return new InvalidBlockException(
        this
            + (isNative
                ? " was given a segment whose memory is gone"
                : " was given an on-heap segment"));
  }

  // Each accessor holds the heap to its end: an AddressSpace stays mapped for as long as that.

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
  public final HeapConfig config() {
    return requireNonNull(config.get());
  }

  // With no lock, as the store may call the source. Racing changes each end by applying the latest.
  @Override
  public final void reconfigure(Consumer<HeapConfig.Builder> change) {
    store.checkCallable();
    Headroom.ensure();
    HeapConfig before;
    HeapConfig next;
    do {
      before = config();
      next = before.reconfigured(change);
    } while (!config.compareAndSet(before, next));
    try {
      applyLatest();
    } catch (RuntimeException | Error e) {
      config.compareAndSet(next, before);
      applyLatest();
      throw e;
    }
    failures.noteReconfigured();
  }

  private void applyLatest() {
    for (HeapConfig applied = null; applied != config(); ) {
      applied = config();
      store.configure(applied);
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

  @Override
  public final void freeze() {
    store.setFrozen(true);
  }

  @Override
  public final void unfreeze() {
    store.setFrozen(false);
  }

  @Override
  public final boolean isFrozen() {
    return store.isFrozen();
  }

  @Override
  public long trim() {
    return store.trim();
  }

  @Override
  public HeapStats stats() {
    return failures.describe(store.stats()).build();
  }

  @Override
  public final HeapProfile profile() {
    return store.profile();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    store.walk(requireNonNull(visitor, "visitor"));
  }

  @Override
  public void verify() {
    store.verify();
  }

  final void whenClosed(Runnable action) {
    closeActions.add(action);
  }

  @Override
  public void close() {
    try {
      store.close();
    } catch (HeapCorruptedException closedWithDamage) {
      runCloseActions();
      throw closedWithDamage;
    }
    runCloseActions();
  }

  private void runCloseActions() {
    for (Runnable action = closeActions.poll(); action != null; action = closeActions.poll()) {
      action.run();
    }
  }

  @Override
  public final String toString() {
    return "heap '" + config().name() + "'";
  }
}
