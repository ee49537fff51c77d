package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.sync.Backoff;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BooleanSupplier;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * What each handle stands for, and the protocol that lets blocks be freed and moved under their
 * users.
 *
 * <pre>
 * handle   (generation: 32 | index: 32) * an odd number of this table's own
 * state    generation: 32 | LIVE | BUSY | pins: 30
 * place    kind: 16 | address: 48
 * </pre>
 *
 * <p>BUSY is the entry's lock, which writers, movers and pins take for a moment. Readers take
 * nothing: they read, and then check that the entry is unchanged and that no block has moved. The
 * multiplier scatters handles, so that another table's, or one with a bit changed, decodes to no
 * live entry.
 */
final class HandleTable {
  /** The kind that accepts handles of every kind. */
  static final int ANY_KIND = 0;

  static final int MAX_KIND = 0xFFFF;

  private static final long LIVE = 1L << 31;
  private static final long BUSY = 1L << 30;
  private static final long PINS = BUSY - 1;
  private static final long GENERATION = 1L << 32;
  private static final int KIND_SHIFT = 48;
  private static final long ADDRESS = (1L << KIND_SHIFT) - 1;
  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

  /** Work on a block. It captures nothing, and so is no garbage. */
  interface Access<A> {
    long apply(Heap heap, A argument, long block, long offset, long value);
  }

  private final Heap heap;
  private final Entries entries = new Entries();
  private final AtomicLong moves = new AtomicLong();
  private final LongAdder pins = new LongAdder();
  private final long scatter = ThreadLocalRandom.current().nextLong() | 1;
  private final long gather =
      BigInteger.valueOf(scatter).modInverse(BigInteger.ONE.shiftLeft(Long.SIZE)).longValue();

  private final BooleanSupplier isClosed;

  HandleTable(Heap heap, BooleanSupplier isClosed) {
    this.isClosed = isClosed;
    this.heap = heap;
  }

  /** Returns the handle of a new block. If this throws, it has freed the block. */
  long add(int kind, long address) {
    int index;
    try {
      index = entries.take();
    } catch (RuntimeException | OutOfMemoryError e) {
      heap.free(address);
      throw e;
    }
    long[] page = requireNonNull(entries.pageOf(index));
    long generation = page[Entries.at(index)] & -GENERATION;
    page[Entries.at(index) + 1] = (long) kind << KIND_SHIFT | address;
    WORD.setRelease(page, Entries.at(index), generation | LIVE);
    return (generation | index) * scatter;
  }

  private static boolean matches(long state, long key) {
    return (state & -LIVE) == ((key & -GENERATION) | LIVE);
  }

  private static boolean isOfKind(long place, int kind) {
    return kind == ANY_KIND || place >>> KIND_SHIFT == kind;
  }

  /** Takes a live entry's lock and returns its state from before, or returns 0. */
  private static long lock(long @Nullable [] page, long key, int kind) {
    if (page == null) {
      return 0;
    }
    int at = Entries.at((int) key);
    long idle = (key & -GENERATION) | LIVE;
    // The kind is fixed for a generation, so the exchange proves that the right one was read.
    return isOfKind(page[at + 1], kind) && WORD.compareAndSet(page, at, idle, idle | BUSY)
        ? idle
        : lockSlowly(page, at, key, kind);
  }

  private static long lockSlowly(long[] page, int at, long key, int kind) {
    for (int round = 0; ; round++) {
      long state = (long) WORD.getAcquire(page, at);
      if (!matches(state, key) || !isOfKind(page[at + 1], kind)) {
        return 0;
      } else if ((state & BUSY) == 0 && WORD.compareAndSet(page, at, state, state | BUSY)) {
        return state;
      }
      Backoff.pause(round);
    }
  }

  /** Runs an access while the block can neither move nor go. */
  <A> long locked(int kind, long handle, A argument, long offset, long value, Access<A> access) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      throw stale(handle);
    }
    try {
      long result = access.apply(heap, argument, page[at + 1] & ADDRESS, offset, value);
      WORD.setRelease(page, at, state);
      return result;
    } catch (Throwable e) {
      // A plain store, which cannot overflow the stack.
      page[at] = state;
      throw e;
    }
  }

  /** Runs an access that changes nothing, without the lock if no other thread interferes. */
  <A> long read(int kind, long handle, A argument, long offset, Access<A> access) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long movesBefore = moves.get();
    long state = page == null ? 0 : (long) WORD.getAcquire(page, at);
    if (page != null
        && matches(state, key)
        && (state & BUSY) == 0
        && isOfKind(page[at + 1], kind)) {
      try {
        long result = access.apply(heap, argument, page[at + 1] & ADDRESS, offset, 0);
        VarHandle.loadLoadFence();
        if (matches((long) WORD.getAcquire(page, at), key) && moves.get() == movesBefore) {
          return result;
        }
      } catch (InvalidBlockException
          | IndexOutOfBoundsException
          | IllegalArgumentException
          | IllegalStateException perhapsOfAnotherBlock) {
        return locked(kind, handle, argument, offset, 0, access);
      }
    }
    return locked(kind, handle, argument, offset, 0, access);
  }

  InvalidBlockException stale(long handle) {
    checkState(!isClosed.getAsBoolean(), "%s is closed", heap);
    return new InvalidBlockException(
        "%s has no block for handle 0x%x: it was freed, or is of another heap or kind"
            .formatted(heap, handle));
  }

  void free(int kind, long handle) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      throw stale(handle);
    }
    long address = page[at + 1] & ADDRESS;
    try {
      WORD.setRelease(page, at, state - LIVE + GENERATION);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
    if ((state & PINS) == 0) {
      dispose((int) key, state + GENERATION, address);
    }
  }

  private void dispose(int index, long state, long address) {
    // A reader that sees the block's next contents must also see that its handle has ended.
    VarHandle.storeStoreFence();
    // An entry whose generations have run out is never used again.
    if (state >>> Integer.SIZE != 0) {
      entries.give(index);
    }
    heap.free(address);
  }

  /** Returns a pin, or null for a handle that is not live. */
  @Nullable Pin pin(int kind, long handle) {

    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      return null;
    }
    try {
      checkState((state & PINS) != PINS, "a block has 2^30 pins");
      Pin pin = new Pin(this, (int) key, heap.segment(page[at + 1] & ADDRESS));
      pins.increment();
      WORD.setRelease(page, at, state + 1);
      return pin;
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
  }

  void unpin(int index, long address) {
    long[] page = requireNonNull(entries.pageOf(index));
    for (int round = 0; ; round++) {
      long state = (long) WORD.getAcquire(page, Entries.at(index));
      if ((state & BUSY) == 0 && WORD.compareAndSet(page, Entries.at(index), state, state - 1)) {
        pins.decrement();
        if ((state & (LIVE | PINS)) == 1 && !isClosed.getAsBoolean()) {
          dispose(index, state, address);
        }
        return;
      }
      Backoff.pause(round);
    }
  }

  /** Returns how often a block was about to be moved. */
  long moves() {
    return moves.get();
  }

  long pins() {
    return pins.sum();
  }

  /** Resizes a block by a function of its address. A pinned one must hold the size as it is. */
  void resize(int kind, long handle, long size, LongUnaryOperator resize) {
    int index = (int) (handle * gather);
    locked(
        kind,
        handle,
        resize,
        0,
        0,
        (_, _, block, _, _) -> {
          long[] page = requireNonNull(entries.pageOf(index));
          if ((page[Entries.at(index)] & PINS) != 0) {
            checkState(size <= heap.sizeOf(block), "a pinned block cannot grow");
          } else {
            move(page, Entries.at(index), resize);
          }
          return 0;
        });
  }

  private boolean move(long[] page, int at, LongUnaryOperator mover) {
    moves.incrementAndGet();
    long before = page[at + 1];
    page[at + 1] = (before & ~ADDRESS) | mover.applyAsLong(before & ADDRESS);
    return page[at + 1] != before;
  }

  /** Returns an index above all that {@link #relocate} can move. */
  int end() {
    return entries.end();
  }

  /**
   * Moves an entry's block if that helps, unless it is unused, pinned or busy. Returns whether it
   * has.
   */
  boolean relocate(int index, LongUnaryOperator mover) {
    long[] page = entries.pageOf(index);
    int at = Entries.at(index);
    long state = page == null ? 0 : (long) WORD.getAcquire(page, at);
    if (page == null
        || (int) state != (int) LIVE
        || !WORD.compareAndSet(page, at, state, state | BUSY)) {
      return false;
    }
    try {
      boolean moved = move(page, at, mover);
      WORD.setRelease(page, at, state);
      return moved;
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
  }
}
