package dev.heapsmith.cache;

import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.store.Owner;

/** Lets the compactor move the cache's blocks. An entry's key says which shard has its address. */
final class Moves implements Owner {
  private final Entries entries;

  Moves(Entries entries) {
    this.entries = entries;
  }

  @Override
  public boolean knowsBlocksByAddress() {
    return !entries.index.isRestoring;
  }

  @Override
  public boolean moveOut(long address, Mover mover) {
    Index index = entries.index;
    Shard moving = index.shardAt(address);
    if (moving != null) {
      return index.locked(
          moving.first, shard -> shard.address() != address || index.move(shard, mover));
    }
    try {
      // The block may be half written, or another's by now. Then no shard has it under this hash.
      long usable = entries.store.blocks().heap().sizeOf(address);
      Entry entry = entries.entryAt(address);
      if (!entry.fitsIn(usable - entries.lead)) {
        return false;
      }
      long hash = entries.hashes.of(entry);
      return index.locked(
          hash, shard -> evictOrMove(shard, shard.positionOf(hash, address), mover));
    } catch (InvalidBlockException | IndexOutOfBoundsException freedMeanwhile) {
      return true;
    }
  }

  /**
   * In a full cache, an entry on trial that has had no hit would go soon anyway, and that needs no
   * other place for it.
   */
  private boolean evictOrMove(Shard shard, int position, Mover mover) {
    if (position == Shard.ABSENT || entries.pins.holds(Slots.address(shard.slot(position)))) {
      return false;
    } else if (!entries.isFull
        || (shard.slot(position) & (Slots.HITS | Slots.ON_TRIAL)) != Slots.ON_TRIAL) {
      return move(shard, position, mover);
    }
    entries.drop(shard, position);
    entries.evictions.increment();
    return true;
  }

  private boolean move(Shard shard, int position, Mover mover) {
    long slot = shard.slot(position);
    long before = Slots.address(slot);
    if (slot == 0 || entries.pins.holds(before)) {
      return false;
    }
    long after = mover.move(before);
    shard.setSlot(position, Slots.withAddress(slot, after));
    return after != before;
  }

  @Override
  public boolean moveAll(Mover mover) {
    if (entries.index.isRestoring) {
      return false;
    }
    boolean[] moved = {false};
    entries.index.forEachLocked(
        shard -> {
          moved[0] |= entries.index.move(shard, mover);
          for (int position = 0; position < Shard.SLOTS; position++) {
            moved[0] |= move(shard, position, mover);
          }
        });
    return moved[0];
  }
}
