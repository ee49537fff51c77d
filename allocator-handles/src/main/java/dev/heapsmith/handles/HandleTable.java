package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkState;
import static dev.heapsmith.handles.EntryPages.BUSY;
import static dev.heapsmith.handles.EntryPages.GENERATION;
import static dev.heapsmith.handles.EntryPages.KIND_SHIFT;
import static dev.heapsmith.handles.EntryPages.LIVE;
import static dev.heapsmith.handles.EntryPages.PINS;
import static dev.heapsmith.handles.EntryPages.addressIn;
import static dev.heapsmith.handles.EntryPages.compareAndSetState;
import static dev.heapsmith.handles.EntryPages.place;
import static dev.heapsmith.handles.EntryPages.setState;
import static dev.heapsmith.handles.EntryPages.state;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.ref.Reference.reachabilityFence;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tables;
import dev.heapsmith.core.sync.Waiters;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.math.BigInteger;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongBinaryOperator;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What each handle stands for, and the protocol that lets blocks be freed and moved under their
 * users.
 *
 * <pre>
 * key      generation: 32 | index of the entry: 32
 * handle   key * an odd number of this table's own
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

  private static final int MAX_KIND = 1023;

  static {
    // A class whose initialiser overflows the stack is lost for good, so no access is to run it.
    requireNonNull(Access.GET);
  }

  private final Store store;
  private final InnerHeap blocks;
  private final Heap heap;
  private final Labels labels;
  private final @Nullable Sites sites;
  private final Entries entries;
  private final Access readSize = (_, _, _, _, key, _) -> sizeAt((int) key);
  private final Waiters waiters = new Waiters();
  private final AtomicLong kinds = new AtomicLong();
  private final EntryMoves moves;
  private final long scatter;
  private final long gather;

  /** Null in memory. */
  private final @Nullable Records records;

  HandleTable(Store store, Labels labels, long seed, int firstGeneration) {
    entries = new Entries(firstGeneration);
    moves = new EntryMoves(entries, labels, waiters);
    scatter = seed | 1;
    gather =
        BigInteger.valueOf(scatter).modInverse(BigInteger.ONE.shiftLeft(Long.SIZE)).longValue();
    HeapFile file = store.file();
    records = file == null ? null : file.records();
    this.store = store;
    this.labels = labels;
    blocks = store.blocks();
    heap = blocks.heap();
    sites = Sites.of(store.heap().config());
  }

  EntryMoves moves() {
    return moves;
  }

  Entries entries() {
    return entries;
  }

  /** Returns the odd number that makes a handle of a key. */
  long scatter() {
    return scatter;
  }

  int newKind() {
    long kind = kinds.incrementAndGet();
    checkState(kind <= MAX_KIND, "there are too many kinds");
    return (int) kind;
  }

  /** Returns the handle of a new block. If this throws, it has freed the block. */
  long add(int kind, long address, long size, long alignment) {
    long[] page;
    long key;
    try {
      key = entries.take();
      int index = (int) key;
      page = requireNonNull(entries.pageOf(index));
      entries.setPlace(page, index, address, size);
      labels.write(address, key, size, alignment);
      if (sites != null) {
        sites.noteAllocated(key * scatter);
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      heap.free(address);
      throw e;
    }
    setState(page, (int) key, idleState(key, kind));
    return key * scatter;
  }

  /**
   * Enters the handles of the store's file. If a kill has interrupted a move, two equal blocks have
   * one key, and the second is dropped.
   */
  void restore() {
    store.restore(
        0,
        (address, size, key) -> {
          long[] page = entries.pageToRestore((int) key);
          if ((state(page, (int) key) & LIVE) != 0) {
            return false;
          }
          entries.setPlace(page, (int) key, address, size - labels.leadAt(address));
          setState(page, (int) key, idleState(key, ANY_KIND));
          return true;
        });
    entries.linkUnused();
  }

  void forEach(int kind, LongConsumer action) {
    for (int index = 0; index < entries.end(); index++) {
      long[] page = entries.pageOf(index);
      long state = page == null ? 0 : state(page, index);
      if ((state & LIVE) != 0 && isOfKind(state, kind)) {
        action.accept(((state & -GENERATION) | index) * scatter);
      }
    }
  }

  private static long idleState(long key, int kind) {
    return (key & -GENERATION) | LIVE | (long) kind << KIND_SHIFT;
  }

  private static boolean matches(long state, long key) {
    return (state & -LIVE) == ((key & -GENERATION) | LIVE);
  }

  private boolean isOfKind(long state, int kind) {
    // A file keeps no kinds, so there every view accepts the handles that have none.
    long own = state >>> KIND_SHIFT & MAX_KIND;
    return kind == ANY_KIND || own == kind || (own == ANY_KIND && records != null);
  }

  // The lock. Where anything may be thrown, it is left by a store, which cannot overflow the stack.

  /** Takes a live entry's lock and returns its state from before, or returns 0. */
  private long lock(long @Nullable [] page, long key, int kind) {
    long idle = idleState(key, kind);
    return page == null
        ? 0
        : compareAndSetState(page, (int) key, idle, idle | BUSY)
            ? idle
            : lockSlowly(page, key, kind);
  }

  private long lockSlowly(long[] page, long key, int kind) {
    int index = (int) key;
    while (true) {
      long state = state(page, index);
      if (!matches(state, key) || !isOfKind(state, kind)) {
        return 0;
      } else if ((state & BUSY) != 0) {
        awaitUnlock(page, index);
      } else if (compareAndSetState(page, index, state, state | BUSY)) {
        return state;
      }
    }
  }

  private void awaitUnlock(long[] page, int index) {

    waiters.await(index, () -> (state(page, index) & BUSY) == 0);
  }

  // Accesses.

  private boolean needsNoScope() {
    return records == null ? blocks.needsNoScope() : records.needsNoScope() && !store.isClosed();
  }

  /** A write that has raced with the close of a file must not seem to have reached it. */
  private void confirmAccess() {
    if (records != null) {
      records.confirm();
    }
  }

  /** Checks an access to a block, and returns memory that holds its bytes. */
  private MemorySegment reach(
      long address, long size, long offset, long bytes, boolean needsNoScope) {
    if (!needsNoScope) {
      store.checkOpen();
    }
    Objects.checkFromIndexSize(offset, bytes, size);
    return needsNoScope && Tables.covers(address) ? Posix.EVERYTHING : store.around(address);
  }

  /** Runs an access while the block can neither move nor go. */
  long write(
      int kind,
      long handle,
      ValueLayout layout,
      long offset,
      long bytes,
      long value,
      long expected,
      Access access) {
    long key = handle * gather;
    int index = (int) key;
    int at = EntryPages.at(index);
    long[] page = entries.pageOf(index);
    // Asked now, as no load can begin until the lock is taken.
    boolean needsNoScope = needsNoScope();
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      throw stale(handle);
    }
    long result;
    try {
      long place = place(page, index);
      long block = addressIn(place);
      MemorySegment memory =
          reach(block, entries.sizeIn(place, index), offset, bytes, needsNoScope);
      long address = block + labels.leadAt(block) + offset;
      result = access.apply(memory, layout, bytes, address, value, expected);
      confirmAccess();
      setState(page, index, state);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    } finally {
      // The heap's memory stays mapped only while the heap is reachable.
      reachabilityFence(this);
    }
    try {
      waiters.wake(index);
    } catch (VirtualMachineError ignored) {
      // The call has taken effect, and a waiter wakes by itself in the end.
    }
    return result;
  }

  /**
   * Runs an access that changes nothing, without the lock if no other thread interferes. Its value
   * is the handle's key.
   */
  long read(int kind, long handle, ValueLayout layout, long offset, long bytes, Access access) {
    long key = handle * gather;
    int index = (int) key;
    long[] page = entries.pageOf(index);

    long movesBefore = moves.count();
    if (page != null && isReadable(page, key, kind)) {
      try {
        long place = place(page, index);
        long size = entries.sizeIn(place, index);
        // Foreign memory is sure to be mapped only at a block's true address and size.
        if (isUndisturbed(page, key, movesBefore)) {
          long block = addressIn(place);
          MemorySegment memory = reach(block, size, offset, bytes, needsNoScope());
          long address = block + labels.leadAt(block) + offset;
          long result = access.apply(memory, layout, bytes, address, key, 0);
          confirmAccess();
          if (isUndisturbed(page, key, movesBefore)) {
            return result;
          }
        }
      } catch (RuntimeException perhapsOfAnotherBlock) {
        return write(kind, handle, layout, offset, bytes, key, 0, access);
      } finally {
        reachabilityFence(this);
      }
    }
    return write(kind, handle, layout, offset, bytes, key, 0, access);
  }

  /**
   * Like {@link #read}, for one value. It serves the usual case in so little code that the compiler
   * inlines it, and then knows the layout.
   */
  long get(int kind, long handle, ValueLayout layout, int bytes, long offset) {
    long key = handle * gather;
    long[] page = entries.pageOf((int) key);
    long movesBefore = moves.count();
    if (page != null && records == null && isReadable(page, key, kind)) {
      // One word has an address and its size, so even a stale one stays within the heap's memory.
      long place = place(page, (int) key);
      long block = addressIn(place);
      if (offset >= 0
          && offset <= EntryPages.narrowSizeIn(place) - bytes
          && Tables.covers(block)
          && blocks.needsNoScope()) {
        try {
          long bits = Bits.get(Posix.EVERYTHING, layout, bytes, block + offset);
          if (isUndisturbed(page, key, movesBefore)) {
            return bits;
          }
        } catch (IllegalArgumentException misaligned) {
          // The address may be another block's, which the way below finds out.
        } finally {
          reachabilityFence(this);
        }
      }
    }
    return read(kind, handle, layout, offset, bytes, Access.GET);
  }

  private boolean isReadable(long[] page, long key, int kind) {
    long state = state(page, (int) key);
    return matches(state, key) && (state & BUSY) == 0 && isOfKind(state, kind);
  }

  private boolean isUndisturbed(long[] page, long key, long movesBefore) {
    VarHandle.loadLoadFence();
    return matches(state(page, (int) key), key) && moves.count() == movesBefore;
  }

  long sizeOf(int kind, long handle) {
    store.checkOpen();
    return read(kind, handle, JAVA_BYTE, 0, 0, readSize);
  }

  long addressAt(int index) {
    return addressIn(place(requireNonNull(entries.pageOf(index)), index));
  }

  long sizeAt(int index) {
    long[] page = requireNonNull(entries.pageOf(index));
    return entries.sizeIn(place(page, index), index);
  }

  InvalidBlockException stale(long handle) {
    store.checkOpen();
    // Readers that race with evictions get here often, and a format is slow.
    return new InvalidBlockException(
        store.heap()
            + " has no block for handle 0x"
            + Long.toHexString(handle)
            + ": it was freed, or is of another heap or kind"
            + (sites == null ? "" : sites.describe(handle)));
  }

  // Ends and pins.

  void free(int kind, long handle) {
    long key = handle * gather;
    int index = (int) key;
    int at = EntryPages.at(index);
    long[] page = entries.pageOf(index);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      throw stale(handle);
    }
    try {
      if (sites != null) {
        sites.noteFreed(handle);
      }
      labels.erase(addressIn(place(page, index)));
      setState(page, index, state - LIVE + GENERATION);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
    waiters.wake(index);
    if ((state & PINS) == 0) {
      dispose(page, index, state + GENERATION);
    }
  }

  private void dispose(long[] page, int index, long state) {
    long address = addressIn(place(page, index));
    // A reader that sees the block's next contents must also see that its handle has ended.
    VarHandle.storeStoreFence();
    // In memory, an entry whose generations have run out is never used again.
    if (state >>> Integer.SIZE != 0) {
      entries.give((state & -GENERATION) | index);
    } else if (records != null) {
      setState(page, index, GENERATION);
      entries.give(GENERATION | index);
    }
    heap.free(address);
  }

  /** Returns a pin, or null for a handle that is not live. */
  @Nullable Pin pin(int kind, long handle) {
    store.checkOpen();
    long key = handle * gather;
    int index = (int) key;
    int at = EntryPages.at(index);
    long[] page = entries.pageOf(index);
    long state = lock(page, key, kind);
    if (page == null || state == 0) {
      return null;
    }
    Pin pin;
    try {
      checkState((state & PINS) != PINS, "a block has 2^20 pins");
      MemorySegment block = heap.segment(addressIn(place(page, index)));
      MemorySegment bytes = block.asSlice(labels.leadAt(block.address()), sizeAt(index));
      Runnable unpin = () -> unpin(page, index);
      pin = store.pin(bytes, sites == null ? unpin : sites.notePinned(unpin));
      setState(page, index, state + 1);
    } catch (Throwable e) {
      page[at] = state;
      throw e;
    }
    try {
      waiters.wake(index);
    } catch (VirtualMachineError ignored) {
      // The call has taken effect, and a waiter wakes by itself in the end.
    }
    return pin;
  }

  private void unpin(long[] page, int index) {
    long state = state(page, index);
    while ((state & BUSY) != 0 || !compareAndSetState(page, index, state, state - 1)) {
      awaitUnlock(page, index);
      state = state(page, index);
    }
    try {
      if ((state & (LIVE | PINS)) == 1 && !store.isClosed()) {
        dispose(page, index, state);
      }
    } catch (VirtualMachineError ignored) {
      // The pin has ended, and must not end twice. At worst the block leaks.
    }
  }

  /** Returns lines that tell where the open pins were made, if that is known. */
  String describePins() {
    return sites == null ? "" : sites.describePins();
  }

  /** Resizes a block, or throws {@link Refusal}. A pinned one may only shrink, where it is. */
  void resize(int kind, long handle, long size) {
    try {
      resize(kind, handle, size, blocks::resize);
    } catch (Refusal refusal) {
      if (!store.hasUsersSource()) {
        throw refusal;
      }
      // The source was barred under the lock, so this asks it with none held.
      long[] spare = {blocks.take(labels.bytesFor(size, 1), refusal.alignment())};
      try {
        resize(
            kind,
            handle,
            size,
            (address, _) -> {
              long target = spare[0];
              spare[0] = 0;
              return blocks.move(address, target);
            });
      } finally {
        heap.free(spare[0]);
      }
    }
  }

  private void resize(int kind, long handle, long size, LongBinaryOperator resizeBlock) {
    int index = (int) (handle * gather);
    Access resize =
        (_, _, _, _, _, _) -> {
          long[] page = requireNonNull(entries.pageOf(index));
          boolean isPinned = (state(page, index) & PINS) != 0;
          checkState(!isPinned || size <= sizeAt(index), "a pinned block cannot grow");
          moves.move(
              page,
              index,
              size,
              address ->
                  isPinned || !store.hasUsersSource()
                      ? labels.resize(address, sizeAt(index), size, isPinned)
                      : resizeBlock.applyAsLong(address, labels.bytesFor(size, 1)));
          return 0;
        };
    long _ = store.withSourceBarred(() -> write(kind, handle, JAVA_BYTE, 0, 0, 0, 0, resize));
  }
}
