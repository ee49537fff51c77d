package dev.heapsmith.debug;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.monitor.CallSite;
import dev.heapsmith.core.source.Bulk;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.debug.GuardedBlock.Layout;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What {@code debug=true} puts round a heap. Damage throws {@link HeapCorruptedException} from
 * {@code free}, reallocation, {@link #verify} or {@link #close}.
 *
 * {@snippet :
 * DebugHeap debug = DebugHeap.of(heap);
 * long checkpoint = debug.checkpoint();
 * serveRequest();
 * System.out.println(debug.leaksSince(checkpoint));
 * }
 */
public final class DebugHeap extends DecoratingHeap {
  private static final Logger log = LoggerFactory.getLogger(DebugHeap.class);
  private static final int LIMIT_SHARE_OF_QUARANTINE = 8;

  /** However short the purge delay, a stale write has this long to be caught. */
  private static final Duration SHORTEST_QUARANTINE = Duration.ofSeconds(1);

  private final Guards guards;
  private final long quarantineBytes;
  private final long stackDepth;
  private final boolean verifyAlways;
  private final BlockRecords records;

  private final AtomicLong serials = new AtomicLong();
  private final AtomicLong attempts = new AtomicLong();
  private final Map<Long, Runnable> breakpoints = new ConcurrentHashMap<>();

  /** The requests that are on their second try. While there is one, frees skip the quarantine. */
  private final AtomicInteger shortOfRoom = new AtomicInteger();

  private final InnerHeap below = new InnerHeap(inner);
  private final Supplier<CallSite> caller = this::caller;
  private volatile long failAt;
  private volatile long lastFreeNanos = System.nanoTime();

  DebugHeap(HeapConfig config, Function<HeapConfig, Heap> factory, Guards guards) {
    records = new BlockRecords("heap '" + config.name() + "'");
    super(config, factory, guards::enlarge);
    this.guards = guards;
    quarantineBytes = DebugDecorator.QUARANTINE.in(config);
    stackDepth = DebugDecorator.STACK_DEPTH.in(config);
    verifyAlways = DebugDecorator.VERIFY_ALWAYS.in(config);
    failAt = DebugDecorator.FAIL_AT.in(config);
    long breakAt = DebugDecorator.BREAK_AT.in(config);
    breakAt(breakAt, () -> breakpoint(breakAt));
    holdBlocksBack(() -> release(0), () -> release(isIdle() ? 0 : quarantineLimit()));
  }

  /**
   * Returns the debug side of a heap.
   *
   * @throws IllegalArgumentException if the heap was made without {@code debug=true}
   */
  public static DebugHeap of(Heap heap) {
    return unwrap(heap, DebugHeap.class)
        .orElseThrow(() -> new IllegalArgumentException(heap + " was made without debug=true"));
  }

  /** Returns the live blocks, or after {@link #close} those that were never freed. */
  public LeakReport leaks() {
    return leaksSince(0);
  }

  /** Returns the serial number of the newest block, for {@link #leaksSince}. They count from 1. */
  public long checkpoint() {
    return serials.get();
  }

  /** Returns the live blocks that were allocated after a {@link #checkpoint}. */
  public LeakReport leaksSince(long checkpoint) {
    return LeakReport.of(config().name(), records.liveAfter(checkpoint));
  }

  /** Runs a callback, on the allocating thread, when the block of a serial number is made. */
  public void breakAt(long serial, Runnable callback) {
    breakpoints.put(serial, callback);
  }

  /** Makes the Nth allocation from now fail once, as if the source were empty. */
  public void failAllocation(long n) {
    checkArgument(n > 0, "allocations count from 1");
    failAt = attempts.get() + n;
  }

  /** Tells whether a failure that was asked for has yet to happen. */
  public boolean isFailurePending() {
    return attempts.get() < failAt;
  }

  /** Where {@code debug-break-at} arrives: set a debugger's breakpoint here. */
  private void breakpoint(long serial) {
    log.warn("{} allocates block #{}{}", this, serial, caller().describe("asked for"));
  }

  @Override
  protected long take(long size, long alignment) {
    enter();
    Headroom.ensureWithHeapAside();
    guards.checkFits(size, alignment);
    injectFailure(alignment);
    return allocateGuarded(size, alignment).address();
  }

  private void injectFailure(long alignment) {
    if (attempts.incrementAndGet() == failAt) {
      throw Refusal.injected(alignment, "this failure was asked for, to test the caller");
    }
  }

  private GuardedBlock allocateGuarded(long size, long alignment) {
    GuardedBlock block;
    try {
      block = allocate(guards.around(size, alignment));
    } catch (Refusal refusal) {
      if (refusal.reason() != AllocationFailure.Reason.TOO_LARGE) {
        throw refusal;
      }
      // A block that fits only without guards goes without, as the program expects it to fit.
      block = allocate(new Layout(size, alignment, 0, 0));
    }
    Runnable callback = breakpoints.remove(block.serial);
    if (callback != null) {
      callback.run();
    }
    return block;
  }

  private GuardedBlock allocate(Layout layout) {
    return Headroom.finish(recorder(layout, 0), takeInner(layout.innerSize(), layout.alignment()));
  }

  /**
   * Returns what makes a new block of an inner one, whose first {@code kept} bytes stay as they
   * are.
   */
  private LongFunction<GuardedBlock> recorder(Layout layout, long kept) {
    CallSite site = caller();
    return innerAddress -> {
      MemorySegment memory = inner.segment(innerAddress);
      GuardedBlock block = new GuardedBlock(serials.incrementAndGet(), memory, layout, site);
      Bulk.fill(block.segment.asSlice(kept), Guards.NEW);
      records.add(block);
      return block;
    };
  }

  /** A request is refused only if it would be with no quarantine. */
  private long takeInner(long size, long alignment) {
    long seen = records.released.get();
    try {
      return super.take(size, alignment);
    } catch (Refusal refusal) {
      if (refusal.reason() == AllocationFailure.Reason.TOO_LARGE) {
        throw refusal;
      }
      shortOfRoom.incrementAndGet();
      try {
        release(0);
        records.throwNoted();
        if (records.released.get() == seen) {
          throw refusal;
        }
        return super.take(size, alignment);
      } finally {
        shortOfRoom.decrementAndGet();
      }
    }
  }

  // A block moves whenever it can, so that a stale address from before is caught.
  @Override
  protected long resize(long address, long size) {
    GuardedBlock old = toMove(address, "realloc");
    long alignment = old.layout.alignment();
    long kept = Math.min(size, old.size());
    guards.checkFits(size, alignment);
    injectFailure(alignment);

    GuardedBlock block;
    try {
      block = allocateGuarded(size, alignment);
    } catch (Refusal noRoomForBoth) {
      Layout layout = new Layout(size, alignment, old.layout.lead(), old.layout.width());
      return moveInner(old, from -> super.resize(from, layout.innerSize()), recorder(layout, kept));
    }
    try {
      Bulk.copy(old.segment, 0, block.segment, 0, kept);
      records.free(old.address(), caller());
      // Damage that this finds waits for the next call: throwing now would lose the new address.
      release(quarantineLimit());
    } catch (RuntimeException | Error e) {
      if (old.freed == null) {
        records.free(block.address(), caller());
        throw e;
      }
    }
    return block.address();
  }

  private GuardedBlock toMove(long address, String use) {
    enter();
    Headroom.ensureWithHeapAside();
    checkNotHeld(address);
    GuardedBlock block = records.live(address, use, caller);
    records.check(block);
    return block;
  }

  /**
   * Has the inner heap move a block, which has no record meanwhile, as its address may be reused.
   */
  private long moveInner(
      GuardedBlock old, LongUnaryOperator move, LongFunction<GuardedBlock> record) {
    records.remove(old);
    long innerAddress;
    try {
      innerAddress = move.applyAsLong(old.innerAddress());
    } catch (Throwable e) {
      records.restore(old);
      throw e;
    }
    return Headroom.finish(record, innerAddress).address();
  }

  @Override
  public void free(long address) {
    if (address != 0) {
      enter();
      Headroom.ensure();
      checkNotHeld(address);
      records.free(address, caller());
      lastFreeNanos = System.nanoTime();
      release(quarantineLimit());
      records.throwNoted();
    }
  }

  private long quarantineLimit() {
    return shortOfRoom.get() > 0
        ? 0
        : Math.min(quarantineBytes, config().maxSize() / LIMIT_SHARE_OF_QUARANTINE);
  }

  private void release(long keepBytes) {
    // A heap that is not built on core may call its source at any time, so it gets no lock round
    // it.
    if (below.memory() == null) {
      records.release(keepBytes, inner);
      return;
    }
    below.<@Nullable Void>withSourceBarred(
        () -> {
          records.releaseAtomically(keepBytes, inner);
          return null;
        });
  }

  private boolean isIdle() {
    Duration idle = Duration.ofNanos(System.nanoTime() - lastFreeNanos);
    return idle.compareTo(SHORTEST_QUARANTINE) > 0 && idle.compareTo(config().purgeDelay()) > 0;
  }

  @Override
  public long relocate(long address) {
    GuardedBlock old = toMove(address, "relocate");
    return moveInner(old, inner::relocate, to -> records.restore(old.movedTo(inner.segment(to))));
  }

  @Override
  public MemorySegment segment(long address) {
    enter();
    return records.live(address, "segment", caller).segment;
  }

  private void enter() {
    checkCallable();
    if (verifyAlways) {
      records.checkAll();
    }
  }

  private CallSite caller() {
    return CallSite.capture(stackDepth);
  }

  @Override
  protected long[] victimsFor(long size, long alignment) {
    return super.victimsFor(guards.around(size, alignment).innerSize(), alignment);
  }

  @Override
  public long trim() {
    checkCallable();
    long before = inner.stats().reservedBytes();
    release(0);
    inner.trim();
    records.throwNoted();
    return Math.max(0, before - inner.stats().reservedBytes());
  }

  @Override
  public HeapStats stats() {
    HeapStats stats = super.stats();
    return records
        .describe(stats.toBuilder())
        .free(stats.freeBlocks(), stats.freeBytes(), guards.roomIn(stats.largestFreeBlock()))
        .build();
  }

  @Override
  public void walk(BlockVisitor visitor) {
    records.translate(inner::walk, requireNonNull(visitor, "visitor"));
  }

  @Override
  public void verify() {
    checkCallable();
    records.checkAll();
    inner.verify();
  }

  @Override
  public void close() {
    boolean wasOpen = !isClosed();
    try {
      if (wasOpen) {
        records.noteAll();
      }
    } catch (IllegalStateException | WrongThreadException e) {
      log.debug("{} cannot look at its blocks once more: their memory has gone", this, e);
    }
    super.close();

    if (wasOpen && log.isWarnEnabled() && stats().liveBlocks() > 0) {
      log.warn("{}", leaks());
    }
    records.throwNoted();
  }
}
