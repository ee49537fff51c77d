package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.sync.Waiting;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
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
 * state    generation: 32 | LIVE | BUSY | kind: 10 | pins: 20
 * place    spare: 16 | address: 48
 *
 * size == the usable bytes of the block - spare
 * </pre>
 *
 * <p>Where blocks can be moved to make room, the last four spare bytes hold the entry's index. That
 * <em>trailer</em> is only a hint: it is believed if the entry has the block's address.
 *
 * <p>BUSY is the entry's lock, which writers, movers and pins take for a moment. Readers take
 * nothing: they read, and then check that the entry is unchanged and that no block has moved. The
 * multiplier scatters handles, so that another table's, or one with a bit changed, decodes to no
 * live entry.
 */
final class HandleTable {
  /** The kind that accepts handles of every kind. */
  static final int ANY_KIND = 0;

  private static final int MAX_KIND = 1023;

  private static final long LIVE = 1L << 31;
  private static final long BUSY = 1L << 30;
  private static final int KIND_SHIFT = 20;
  private static final long KIND = (long) MAX_KIND << KIND_SHIFT;
  private static final long PINS = (1L << KIND_SHIFT) - 1;
  private static final long GENERATION = 1L << 32;
  private static final int SPARE_SHIFT = 48;
  private static final long ADDRESS = (1L << SPARE_SHIFT) - 1;

  /** Stands for spare bytes too many for the entry, which are found in {@link #wideSpare}. */
  private static final long WIDE = 0xFFFF;

  private static final VarHandle WORD = MethodHandles.arrayElementVarHandle(long[].class);

  /** The handle whose block this thread is moving, less its generation; or 0. */
  private static final ThreadLocal<long[]> MOVING = ThreadLocal.withInitial(() -> new long[1]);

  /** Work on some bytes at an address in some memory. It captures nothing, and so is no garbage. */
  interface Access<A> {
    long apply(MemorySegment memory, A argument, long bytes, long address, long value);
  }

  private final InnerHeap store;
  private final Heap heap;
  private final int trailerBytes;
  private final Entries entries = new Entries();

  /** By index. Only a pool or a {@code min-alloc-size} far above a request leaves so much. */
  private final Map<Integer, Long> wideSpare = new ConcurrentHashMap<>();

  private final AtomicLong kinds = new AtomicLong();
  private final AtomicLong moves = new AtomicLong();
  private final LongAdder pins = new LongAdder();
  private final long scatter = ThreadLocalRandom.current().nextLong() | 1;
  private final long gather =
      BigInteger.valueOf(scatter).modInverse(BigInteger.ONE.shiftLeft(Long.SIZE)).longValue();

  private final BooleanSupplier isClosed;

  HandleTable(InnerHeap store, BooleanSupplier isClosed) {
    this.store = store;
    this.isClosed = isClosed;
    heap = store.heap();
    // The system alone seldom refuses, and a trailer costs every allocation a write.
    boolean isBounded =
        heap.config().maxSize() != Long.MAX_VALUE || heap.config().source().isPresent();
    trailerBytes = isBounded && store.canClearRoom() ? Integer.BYTES : 0;
  }

  boolean hasTrailers() {
    return trailerBytes > 0;
  }

  /** Returns the bytes to ask of the heap for a handle of a size. */
  long withTrailer(long size) {
    return LongMath.saturatedAdd(size, trailerBytes);
  }

  int newKind() {
    long kind = kinds.incrementAndGet();
    checkState(kind <= MAX_KIND, "there are too many kinds");
    return (int) kind;
  }

  /** Returns the handle of a new block. If this throws, it has freed the block. */
  long add(int kind, long address, long size) {
    int index;
    long place;
    try {
      index = entries.take();
      place = placeOf(index, address, size);
    } catch (RuntimeException | OutOfMemoryError e) {
      heap.free(address);
      throw e;
    }
    long[] page = requireNonNull(entries.pageOf(index));
    long generation = page[Entries.at(index)] & -GENERATION;
    page[Entries.at(index) + 1] = place;
    WORD.setRelease(page, Entries.at(index), generation | LIVE | (long) kind << KIND_SHIFT);
    return (generation | index) * scatter;
  }

  private long placeOf(int index, long address, long size) {
    long usable = heap.sizeOf(address);
    if (trailerBytes > 0) {
      long offset = usable - trailerBytes;
      Bits.set(
          store.reach(address, offset, trailerBytes),
          JAVA_INT,
          Integer.BYTES,
          address + offset,
          index);
    }
    long spare = usable - size;
    if (spare >= WIDE) {
      wideSpare.put(index, spare);
    }
    return Math.min(spare, WIDE) << SPARE_SHIFT | address;
  }

  private long spareOf(int index, long place) {
    long spare = place >>> SPARE_SHIFT;
    return spare != WIDE ? spare : wideSpare.getOrDefault(index, spare);
  }

  private long sizeAt(int index, long place) {
    return heap.sizeOf(place & ADDRESS) - spareOf(index, place);
  }

  private <A> long apply(
      Access<A> access, A argument, int index, long place, long offset, long bytes, long value) {
    MemorySegment memory;
    try {
      // The bytes lie inside the handle's size exactly if the spare bytes would still fit after
      // them.
      memory = store.reach(place & ADDRESS, offset, bytes + spareOf(index, place));
    } catch (IndexOutOfBoundsException inTermsOfTheBlock) {
      Objects.checkFromIndexSize(offset, bytes, sizeAt(index, place));
      throw inTermsOfTheBlock;
    }
    return access.apply(memory, argument, bytes, (place & ADDRESS) + offset, value);
  }

  private static boolean matches(long state, long key) {
    return (state & -LIVE) == ((key & -GENERATION) | LIVE);
  }

  private static boolean isOfKind(long state, int kind) {
    return kind == ANY_KIND || (state & KIND) >>> KIND_SHIFT == kind;
  }

  /** Takes a live entry's lock and returns its state from before, or returns 0. */
  private long lock(long @Nullable [] page, long key, int kind) {
    if (page == null) {
      return 0;
    }
    int at = Entries.at((int) key);
    long idle = (key & -GENERATION) | LIVE | (long) kind << KIND_SHIFT;
    return WORD.compareAndSet(page, at, idle, idle | BUSY) ? idle : lockSlowly(page, at, key, kind);
  }

  private long lockSlowly(long[] page, int at, long key, int kind) {
    for (int round = 0; ; round++) {
      long state = (long) WORD.getAcquire(page, at);
      if (!matches(state, key) || !isOfKind(state, kind)) {
        return 0;
      } else if ((state & BUSY) == 0 && WORD.compareAndSet(page, at, state, state | BUSY)) {
        return state;
      }
      checkState(
          round == 0 || MOVING.get()[0] != (int) key * scatter,
          "this thread is moving that block: its source may not use the handle");
      Waiting.pause(round);
    }
  }

  /** Runs an access while the block can neither move nor go. */
  <A> long write(
      int kind, long handle, A argument, long offset, long bytes, long value, Access<A> access) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      throw stale(handle);
    }
    try {
      long result = apply(access, argument, (int) key, page[at + 1], offset, bytes, value);
      WORD.setRelease(page, at, state);
      return result;
    } catch (Throwable e) {
      // A plain store, which cannot overflow the stack.
      page[at] = state;
      throw e;
    } finally {
      // The heap's memory stays mapped only while the heap is reachable.
      reachabilityFence(heap);
    }
  }

  /**
   * Runs an access that changes nothing, without the lock if no other thread interferes. Its value
   * is the entry's index.
   */
  <A> long read(int kind, long handle, A argument, long offset, long bytes, Access<A> access) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    int at = Entries.at((int) key);
    long movesBefore = moves.get();
    long state = page == null ? 0 : (long) WORD.getAcquire(page, at);
    if (page != null && matches(state, key) && (state & BUSY) == 0 && isOfKind(state, kind)) {
      try {
        long result = apply(access, argument, (int) key, page[at + 1], offset, bytes, key);
        VarHandle.loadLoadFence();
        if (matches((long) WORD.getAcquire(page, at), key) && moves.get() == movesBefore) {
          return result;
        }
      } catch (InvalidBlockException
          | IndexOutOfBoundsException
          | IllegalArgumentException
          | IllegalStateException perhapsOfAnotherBlock) {
        return write(kind, handle, argument, offset, bytes, key, access);
      }
    }
    return write(kind, handle, argument, offset, bytes, key, access);
  }

  long sizeOf(int kind, long handle) {
    return read(
        kind,
        handle,
        this,
        0,
        0,
        (_, table, _, _, index) -> table.sizeAt((int) index, table.placeAt((int) index)));
  }

  private long placeAt(int index) {
    return requireNonNull(entries.pageOf(index))[Entries.at(index) + 1];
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
    try {
      WORD.setRelease(page, at, state - LIVE + GENERATION);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
    if ((state & PINS) == 0) {
      dispose((int) key, state + GENERATION, page[at + 1]);
    }
  }

  private void dispose(int index, long state, long place) {
    if (place >>> SPARE_SHIFT == WIDE) {
      wideSpare.remove(index);
    }
    // A reader that sees the block's next contents must also see that its handle has ended.
    VarHandle.storeStoreFence();
    // An entry whose generations have run out is never used again.
    if (state >>> Integer.SIZE != 0) {
      entries.give(index);
    }
    heap.free(place & ADDRESS);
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
      checkState((state & PINS) != PINS, "a block has 2^20 pins");
      MemorySegment usable = heap.segment(page[at + 1] & ADDRESS);
      Pin pin =
          new Pin(
              this,
              (int) key,
              usable.asSlice(0, usable.byteSize() - spareOf((int) key, page[at + 1])));
      pins.increment();
      WORD.setRelease(page, at, state + 1);
      return pin;
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
  }

  void unpin(int index) {
    long[] page = requireNonNull(entries.pageOf(index));
    for (int round = 0; ; round++) {
      long state = (long) WORD.getAcquire(page, Entries.at(index));
      if ((state & BUSY) == 0 && WORD.compareAndSet(page, Entries.at(index), state, state - 1)) {
        pins.decrement();
        if ((state & (LIVE | PINS)) == 1 && !isClosed.getAsBoolean()) {
          dispose(index, state, page[Entries.at(index) + 1]);
        }
        return;
      }
      Waiting.pause(round);
    }
  }

  long pins() {
    return pins.sum();
  }

  /** Resizes a block by a function of its address. A pinned one may only shrink, where it is. */
  void resize(int kind, long handle, long size, LongUnaryOperator resize) {
    int index = (int) (handle * gather);
    write(
        kind,
        handle,
        resize,
        0,
        0,
        0,
        (_, _, _, _, _) -> {
          long[] page = requireNonNull(entries.pageOf(index));
          if ((page[Entries.at(index)] & PINS) != 0) {
            checkState(
                size <= sizeAt(index, page[Entries.at(index) + 1]), "a pinned block cannot grow");
            move(page, index, size, LongUnaryOperator.identity());
          } else {
            move(page, index, size, resize);
          }
          return 0;
        });
  }

  /** Gives a locked entry a size, and the address that a function makes of its present one. */
  private boolean move(long[] page, int index, long size, LongUnaryOperator mover) {
    int at = Entries.at(index) + 1;
    moves.incrementAndGet();
    long before = page[at] & ADDRESS;
    long[] moving = MOVING.get();
    long outer = moving[0];
    moving[0] = index * scatter;
    long address;
    try {
      address = mover.applyAsLong(before);
    } finally {
      moving[0] = outer;
    }
    // No call before this store, or an Error could lose the block. If one follows, the spare bytes
    // are
    // still right for a range, which is the only kind of block whose size then takes any work to
    // find.
    page[at] =
        ((-(size + trailerBytes) & (Alignments.GRANULE - 1)) + trailerBytes) << SPARE_SHIFT
            | address;
    page[at] = placeOf(index, address, size);
    return address != before;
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
        || (state & (LIVE | BUSY | PINS)) != LIVE
        || !WORD.compareAndSet(page, at, state, state | BUSY)) {
      return false;
    }
    try {
      boolean moved = move(page, index, sizeAt(index, page[at + 1]), mover);
      WORD.setRelease(page, at, state);
      return moved;
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
  }

  /** Moves the block at an address, unless it is pinned or busy. Returns whether it has gone. */
  boolean moveOut(long address, LongUnaryOperator mover) {
    try {
      long offset = heap.sizeOf(address) - trailerBytes;
      int index =
          (int)
              Bits.get(
                  store.reach(address, offset, trailerBytes),
                  JAVA_INT,
                  Integer.BYTES,
                  address + offset);
      return relocate(index, at -> at == address ? mover.applyAsLong(at) : at);
    } catch (InvalidBlockException | IndexOutOfBoundsException freedMeanwhile) {
      return true;
    } finally {
      reachabilityFence(heap);
    }
  }
}
