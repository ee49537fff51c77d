package dev.heapsmith.cache;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.handles.Pin;
import dev.heapsmith.handles.store.Compactor;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The entries that are pinned. One that leaves the cache meanwhile is freed at its last unpin. */
@SuppressWarnings("NonAtomicVolatileUpdate") // A hold changes under its shard's lock.
final class Pins {
  private static final List<Span> EVERYWHERE = List.of(new Span(0, Long.MAX_VALUE));

  /** The lock of its entry's shard guards it. */
  private static final class Hold {
    volatile int pins;
    boolean hasLeft;
  }

  private final Store store;
  private final Index index;
  private final ConcurrentHashMap<Long, Hold> byAddress = new ConcurrentHashMap<>();

  /** At least the bytes of the pinned values. */
  private final AtomicLong bytes = new AtomicLong();

  /** Where room is being cleared, so that no entry may get its first pin. */
  private volatile List<Span> barred = List.of();

  private volatile Set<HeldChunk> leaving = Set.of();

  Pins(Store store, Index index) {
    this.store = store;
    this.index = index;
  }

  /**
   * Pins an entry whose shard is locked. Returns null if the entry lies in room that is being
   * cleared, unless told to go on {@code regardless}.
   */
  @Nullable Pin pin(long hash, long address, MemorySegment value, boolean regardless) {
    // The hold is entered before the bar is read, and the bar is set before the holds are read.
    Long key = address;
    Hold hold = byAddress.computeIfAbsent(key, _ -> new Hold());
    try {
      if (hold.pins == 0 && !regardless && Span.anyContains(barred, address)) {
        return null;
      }
      Pin pin = store.pin(value.asReadOnly(), () -> unpin(hash, address, hold, value.byteSize()));
      bytes.addAndGet(hold.pins++ == 0 ? value.byteSize() : 0);
      return pin;
    } finally {
      if (hold.pins == 0) {
        byAddress.remove(key);
      }
    }
  }

  private void unpin(long hash, long address, Hold hold, long size) {
    boolean[] hasEnded = {false};
    try {
      index.locked(
          hash,
          _ -> {
            hold.pins--;
            hasEnded[0] = true;
            if (hold.pins == 0) {
              byAddress.remove(address);
              bytes.addAndGet(-size);
              store.free(hold.hasLeft ? address : 0);
            }
            return true;
          });
    } catch (VirtualMachineError e) {
      // A pin that has ended must not end twice. At worst its block leaks, until room is cleared.
      if (!hasEnded[0]) {
        throw e;
      }
    } catch (IllegalStateException e) {
      if (!store.isClosed()) {
        throw e;
      }
    }
  }

  boolean holds(long address) {
    Hold hold = byAddress.get(address);
    return hold != null && hold.pins > 0;
  }

  /** Frees an entry that has left the index, now or at its last unpin. Its shard is locked. */
  void release(long address) {
    Hold hold = byAddress.get(address);
    if (hold != null && hold.pins > 0) {
      hold.hasLeft = true;
      return;
    } else if (hold != null) {
      byAddress.remove(address);
    }
    store.free(address);
  }

  /** See {@link Compactor#largestSureRequest}. */
  long largestSureRequest(long capacity) {
    return Compactor.largestSureRequest(capacity, byAddress.size(), bytes.get());
  }

  boolean anyWithin(long start, long end) {
    return byAddress.keySet().stream().anyMatch(address -> address >= start && address < end);
  }

  /**
   * Has a function choose room away from the pinned entries, and keeps new pins out of that until
   * {@link #liftBar}. Returns the room, or null if there is none.
   */
  @Nullable List<Span> barFrom(Function<NavigableSet<Long>, @Nullable List<Span>> choice) {
    barred = EVERYWHERE;
    List<Span> spans = choice.apply(new TreeSet<>(byAddress.keySet()));
    barred = spans == null ? List.of() : spans;
    return spans;
  }

  void liftBar() {
    barred = List.of();
  }

  /** Keeps new pins out of the chunks that are in a set at the time. */
  void keepOutOf(Set<HeldChunk> leaving) {
    this.leaving = leaving;
  }

  /** Tells whether an entry lies in a chunk that is to be given back, and so may get no pin. */
  boolean isLeaving(long address) {
    return !leaving.isEmpty() && leaving.stream().anyMatch(chunk -> chunk.contains(address));
  }
}
