package dev.heapsmith.cache;

import dev.heapsmith.handles.store.Owner;
import dev.heapsmith.handles.store.Store;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Finds a hash's shard, by extendible hashing. It grows and shrinks a shard at a time, and stops
 * only those who need that shard.
 */
final class Index {
  /** Two halves that hold no more than this are merged, well below where they would split again. */
  private static final int FEW_ENTRIES = Shard.SLOTS / 4;

  private static final VarHandle PLACE = MethodHandles.arrayElementVarHandle(Shard[].class);

  private final Store store;
  private final AtomicInteger shards = new AtomicInteger(1);

  /**
   * By a hash's top bits. It changes under this object's lock, and that of the shards concerned.
   */
  private volatile Shard[] directory;

  /**
   * Whether a file's entries are being entered. Then shards are empty only so far, and no block may
   * move.
   */
  boolean isRestoring;

  /** Starts with one shard, in a new block. */
  Index(Store store, long block) {
    this.store = store;
    directory = new Shard[] {new Shard(store.around(block), block, 0, 0)};
  }

  /** Returns the shard of a hash as of a moment ago. */
  Shard shardOf(long hash) {
    Shard[] all = directory;
    return (Shard) PLACE.getAcquire(all, placeOf(hash, all.length));
  }

  /** Returns which of some equal parts of all hashes one lies in. */
  static int placeOf(long hash, int parts) {
    return (int) (((hash >>> Integer.SIZE) * parts) >>> Integer.SIZE);
  }

  /** Returns the shard of a hash, locked. */
  Shard lock(long hash) {
    while (true) {
      Shard shard = shardOf(hash);
      long stamp = shard.writeLock();
      if (shard.covers(hash)) {
        return shard;
      }
      shard.unlockWrite(stamp);
      store.checkOpen();
    }
  }

  /** Unlocks a shard, and merges it if it has become nearly empty. */
  void unlock(Shard shard) {
    boolean mayMerge = !isRestoring && shard.depth > 0 && shard.count() <= FEW_ENTRIES / 2;
    shard.tryUnlockWrite();
    while (mayMerge) {
      mayMerge = tryToMerge(shardOf(shard.first));
    }
  }

  /** Runs an action on the shard of a hash, under its lock. */
  <T extends @Nullable Object> T locked(long hash, Function<Shard, T> action) {
    Shard shard = lock(hash);
    try {
      return action.apply(shard);
    } finally {
      unlock(shard);
    }
  }

  /** Runs an action on each shard in turn, under its lock. */
  void forEachLocked(Consumer<Shard> action) {
    long hash = 0;
    do {
      hash =
          locked(
              hash,
              shard -> {
                action.accept(shard);
                return shard.end();
              });
    } while (hash != 0);
  }

  /** Frees the one shard of an empty index. Calls then wait for the close that is to follow. */
  void freeIfEmpty() {
    Shard only = lock(0);
    try {
      if (only.depth == 0 && only.count() == 0) {
        only.retire();
        store.free(only.address());
      }
    } finally {
      unlock(only);
    }
  }

  int shards() {
    return shards.get();
  }

  /** Returns the shard that lies in a block of some usable bytes, or null. */
  @Nullable Shard shardAt(long block, long usable) {
    Shard named = usable < Shard.BYTES ? null : shardOf(Shard.firstIn(store.around(block), block));
    return named != null && named.address() == block ? named : null;
  }

  /** Splits a locked shard, with a new block for its upper half. */
  void split(Shard shard, long block, LongUnaryOperator hashOfAddress) {
    makeRoomFor(shard.depth + 1);
    Shard upper = shard.split(store.around(block), block, hashOfAddress);
    shards.incrementAndGet();
    publish(upper);
  }

  private synchronized void makeRoomFor(int depth) {
    Shard[] before = directory;
    if (before.length < 1 << depth) {
      Shard[] doubled = new Shard[2 * before.length];
      Arrays.setAll(doubled, place -> before[place / 2]);
      directory = doubled;
    }
  }

  private synchronized void publish(Shard shard) {
    Shard[] all = directory;
    int first = placeOf(shard.first, all.length);
    for (int place = first, end = first + (all.length >> shard.depth); place < end; place++) {
      PLACE.setRelease(all, place, shard);
    }
  }

  private boolean tryToMerge(Shard shard) {
    long half = Long.MIN_VALUE >>> (shard.depth - 1);
    Shard lower = shardOf(shard.first & ~half);
    Shard upper = shardOf(shard.first | half);
    if (!areSparseHalves(lower, upper)) {
      return false;
    }
    // Nothing else takes two locks, and this takes them by rising hash.
    long lowerStamp = lower.writeLock();
    long upperStamp = upper.writeLock();
    try {
      boolean isSparse = areSparseHalves(lower, upper);
      if (isSparse) {
        long block = upper.address();
        lower.merge(upper);
        publish(lower);
        shards.decrementAndGet();
        store.free(block);
      }
      return isSparse;
    } finally {
      upper.unlockWrite(upperStamp);
      lower.unlockWrite(lowerStamp);
    }
  }

  private static boolean areSparseHalves(Shard lower, Shard upper) {
    int depth = lower.depth;
    return depth > 0
        && upper.depth == depth
        && lower.first + (Long.MIN_VALUE >>> (depth - 1)) == upper.first
        && lower.first << (depth - 1) == 0
        && lower.covers(lower.first)
        && upper.covers(upper.first)
        && lower.count() + upper.count() <= FEW_ENTRIES;
  }

  /** Offers a locked shard's block, and returns whether it has moved. */
  boolean move(Shard shard, Owner.Mover mover) {
    long before = shard.address();
    // The first shard stays where it was made, at the edge of the heap. In the middle, it would
    // keep even an empty cache from taking a large value.
    long after = shard.first == 0 ? before : mover.move(before);
    if (after != before) {
      shard.setBlock(store.around(after), after);
    }
    return after != before;
  }
}
