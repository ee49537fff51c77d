package dev.heapsmith.cache;

import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.store.Owner;

/** Lets the compactor move the cache's blocks. An entry's key says which shard has its address. */
final class Moves implements Owner {
  private final Contents contents;

  Moves(Contents contents) {
    this.contents = contents;
  }

  @Override
  public boolean knowsBlocksByAddress() {
    return !contents.index.isRestoring;
  }

  @Override
  public boolean moveOut(long address, Mover mover) {
    Index index = contents.index;
    try {
      // The block may be half written, or another's by now. Then no shard has it under this hash.
      long usable = contents.store.blocks().heap().sizeOf(address);
      Shard moving = index.shardAt(address, usable);
      if (moving != null) {
        return index.locked(
            moving.first, shard -> shard.address() != address || index.move(shard, mover));
      }
      Entry entry = contents.entryAt(address);
      if (!entry.fitsIn(usable - contents.lead)) {
        return false;
      }
      long hash = contents.hashes.of(entry);
      return index.locked(
          hash, shard -> evictOrMove(shard, shard.positionOf(hash, address), mover));
    } catch (InvalidBlockException
        | IndexOutOfBoundsException
        | IllegalStateException freedMeanwhile) {
      contents.store.checkOpen();
      return true;
    }
  }

  /**
   * In a full cache, an entry on trial that has had no hit would go soon anyway, and that needs no
   * other place for it.
   */
  private boolean evictOrMove(Shard shard, int position, Mover mover) {
    if (position == Shard.ABSENT || contents.pins.holds(Links.address(shard.slot(position)))) {
      return false;
    } else if (!contents.isFull
        || (shard.slot(position) & (Links.HITS | Links.ON_TRIAL)) != Links.ON_TRIAL) {
      return move(shard, position, mover);
    }
    contents.drop(shard, position);
    contents.evictions.increment();
    return true;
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
    if (contents.index.isRestoring) {
      return false;
    }
    boolean[] moved = {false};
    contents.index.forEachLocked(
        shard -> {
          moved[0] |= contents.index.move(shard, mover);
          for (int position = 0; position < Shard.SLOTS; position++) {
            moved[0] |= move(shard, position, mover);
          }
        });
    return moved[0];
  }
}
