package dev.heapsmith.cache;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.Room;
import dev.heapsmith.handles.store.Compactor;
import dev.heapsmith.handles.store.Owner;
import dev.heapsmith.handles.store.Store;
import java.util.List;
import java.util.NavigableSet;
import java.util.function.BiPredicate;
import java.util.function.LongConsumer;

/**
 * Moves entries, or evicts those that cannot be moved. An entry's key says which shard has its
 * address. The caller is {@linkplain Writers#alone alone}.
 */
final class Moves implements Owner {
  private final Contents contents;
  private final Store store;
  private final Writers writers;
  final Compactor compactor;

  Moves(Contents contents, Writers writers) {
    this.contents = contents;
    this.writers = writers;
    store = contents.store;
    compactor = new Compactor(store, this);
  }

  @Override
  public boolean knowsBlocksByAddress() {
    return true;
  }

  @Override
  public NavigableSet<Long> pinned() {
    return contents.pins.addresses();
  }

  /**
   * Takes every block out of some room, by a mover or else by evicting. Returns whether any was
   * there.
   */
  @CanIgnoreReturnValue
  boolean clear(List<Span> spans, LongConsumer takeOut) {
    try (Room room = store.blocks().fence(spans)) {
      return compactor.timed(
              () -> {
                room.blocks().forEach(takeOut);
                return room.blocks().count();
              })
          > 0;
    }
  }

  /** Moves an entry to a place that is at hand, or else evicts it. */
  void moveOrEvict(long address) {
    if (!tryToMove(address, store.blocks()::moveElsewhere)) {
      evict(address);
    }
  }

  /** Like {@link #moveOrEvict}, but the heap may grow to give it a place. */
  void moveAnywhereOrEvict(long address) {
    if (tryToMove(address, store.blocks()::moveElsewhere)) {
      return;
    }
    long size = store.sizeIfLive(address);
    long[] spare = {size == 0 || !store.blocks().canClearRoom() ? 0 : tryToTake(size)};
    if (spare[0] == 0
        || !tryToMove(
            address,
            from -> {
              long target = spare[0];
              spare[0] = 0;
              return store.blocks().move(from, target);
            })) {
      evict(address);
    }
    store.free(spare[0]);
  }

  private long tryToTake(long size) {
    try {
      return store.blocks().take(size, Links.ALIGNMENT);
    } catch (Refusal full) {
      return 0;
    }
  }

  private boolean tryToMove(long address, Mover mover) {
    return store.blocks().canClearRoom()
        && moveOut(address, from -> compactor.counted(from, mover));
  }

  @Override
  public boolean moveOut(long address, Mover mover) {
    return withEntry(
        address, (shard, position) -> position != Shard.ABSENT && move(shard, position, mover));
  }

  /** Evicts the entry at an address, unless it is pinned. A block that no entry has is freed. */
  void evict(long address) {
    boolean hasGone =
        withEntry(
            address,
            (shard, position) -> {
              if (position == Shard.ABSENT || contents.pins.holds(address)) {
                return false;
              }
              contents.drop(shard, position, RemovalCause.SIZE);
              contents.evictions.increment();
              return true;
            });
    if (!hasGone) {
      freeIfLeaked(address);
    }
  }

  /** Frees a block that an {@link Error} has left neither in the index nor pinned. */
  void freeIfLeaked(long address) {
    long stamp = writers.stamp();
    withEntry(
        address,
        (_, position) -> {
          boolean hasLeaked =
              position == Shard.ABSENT
                  && stamp != Writers.BUSY
                  && !contents.pins.holds(address)
                  && store.sizeIfLive(address) > 0
                  && writers.stamp() == stamp;
          if (hasLeaked) {
            contents.erase(address);
            contents.pins.release(address);
          }
          return hasLeaked;
        });
  }

  /**
   * Runs a test under the lock of the shard that would have a block, with its position there.
   * Returns true as well if the block has been freed.
   */
  @CanIgnoreReturnValue
  private boolean withEntry(long address, BiPredicate<Shard, Integer> test) {
    try {
      // The block may be half written or freed. Then no shard has it, whatever the hash.
      long usable = store.blocks().heap().sizeOf(address);
      Entry entry = contents.entryAt(address);
      long hash = entry.fitsIn(usable - contents.lead) ? contents.hashes.of(entry) : 0;
      return contents.index.locked(
          hash, shard -> test.test(shard, shard.positionOf(hash, address)));
    } catch (InvalidBlockException
        | IndexOutOfBoundsException
        | IllegalStateException freedMeanwhile) {
      store.checkOpen();
      return true;
    }
  }

  private boolean move(Shard shard, int position, Mover mover) {
    long slot = shard.slot(position);
    long before = Links.address(slot);
    if (slot == 0 || contents.pins.holds(before)) {
      return false;
    }
    long after = mover.move(before);
    shard.setSlot(position, Links.withAddress(slot, after));
    return after != before;
  }

  @Override
  public boolean moveAll(Mover mover) {
    boolean[] moved = {false};
    contents.index.forEachLocked(
        shard -> {
          for (int position = 0; position < Shard.SLOTS; position++) {
            moved[0] |= move(shard, position, mover);
          }
        });
    return moved[0];
  }
}
