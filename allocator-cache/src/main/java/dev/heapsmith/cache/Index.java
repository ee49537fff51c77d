package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.core.sync.Headroom;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds a hash's shard, by extendible hashing. It grows and shrinks a shard at a time, and stops
 * only those who need that shard. Its own lock, which comes before any shard's, guards those
 * changes.
 */
final class Index {
  /** Two halves that hold no more than this are merged, well below where they would split again. */
  private static final int FEW_ENTRIES = Shard.SLOTS / 4;

  private static final VarHandle PLACE = MethodHandles.arrayElementVarHandle(Shard[].class);

  private final Store store;
  private final IndexMemory memory;

  /**
   * By a hash's top bits. It changes under this object's lock, and that of the shards concerned.
   */
  private volatile Shard[] directory;

  Index(Store store, Shard.Shared shared) {
    this.store = store;
    memory = new IndexMemory(store);
    MemorySegment place = memory.nextPlace(1);
    if (place == null) {
      throw new HeapConfigException(store.heap() + " has no memory for its index");
    }
    directory = new Shard[] {new Shard(shared, place, 0, 0)};
    memory.add(directory[0]);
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

  /** Runs an action on the shard of a hash, under its lock. */
  @CanIgnoreReturnValue
  <T> T locked(long hash, Function<Shard, T> action) {
    T result;
    do {
      store.checkOpen();
      result = store.<@Nullable T>withSourceBarred(() -> shardOf(hash).change(hash, action));
    } while (result == null);
    for (boolean hasMerged = true; hasMerged && isSparse(shardOf(hash)); ) {
      hasMerged = tryToMerge(hash, FEW_ENTRIES);
    }
    return result;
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

  synchronized long nextSlabBytes() {
    return memory.nextSlabBytes();
  }

  /**
   * Splits the shard of a hash, if it passes a test. Returns false if that needs memory, and the
   * limit has no room.
   *
   * @param mostShards the most that the index's memory is to grow by
   */
  synchronized boolean trySplit(
      long hash, Predicate<Shard> isDue, int mostShards, LongUnaryOperator hashOfAddress) {
    Shard shard = shardOf(hash);
    if (!isDue.test(shard)) {
      return true;
    }
    Headroom.ensure();
    MemorySegment place = memory.nextPlace(mostShards);
    if (place != null) {
      makeRoomFor(shard.depth + 1);
      shard.change(
          hash,
          _ -> {
            shard.split(
                place,
                hashOfAddress,
                upper -> {
                  memory.add(upper);
                  publish(upper);
                });
            return true;
          });
    }
    return place != null;
  }

  private void makeRoomFor(int depth) {
    Shard[] before = directory;
    if (before.length < 1 << depth) {
      Shard[] doubled = new Shard[2 * before.length];
      Arrays.setAll(doubled, place -> before[place / 2]);
      directory = doubled;
    }
  }

  private void publish(Shard shard) {
    Shard[] all = directory;
    int first = placeOf(shard.first, all.length);
    for (int place = first, end = first + (all.length >> shard.depth); place < end; place++) {
      PLACE.setRelease(all, place, shard);
    }
  }

  /** With no lock, this is a hint. */
  private boolean isSparse(Shard shard) {
    return shard.count() <= FEW_ENTRIES / 2
        && shard.depth > 0
        && fitTogether(shard, siblingOf(shard), FEW_ENTRIES);
  }

  private Shard siblingOf(Shard shard) {
    return shardOf(shard.first ^ Long.MIN_VALUE >>> (shard.depth - 1));
  }

  /** Merges sibling shards whose entries fit in one, until the index is small enough. */
  void packUntil(BooleanSupplier isSmallEnough) {
    for (long hash = 0; !isSmallEnough.getAsBoolean(); ) {
      if (!tryToMerge(hash, Shard.FULL) && (hash = shardOf(hash).end()) == 0) {
        return;
      }
    }
  }

  private synchronized boolean tryToMerge(long hash, int mostEntries) {
    Shard shard = shardOf(hash);
    if (shard.depth == 0 || !fitTogether(shard, siblingOf(shard), mostEntries)) {
      return false;
    }
    Headroom.ensure();
    Shard sibling = siblingOf(shard);
    Shard lower = Long.compareUnsigned(shard.first, sibling.first) < 0 ? shard : sibling;
    Shard upper = lower == shard ? sibling : shard;
    Function<Shard, Boolean> merge =
        _ -> {
          boolean fit = fitTogether(lower, upper, mostEntries);
          if (fit) {
            lower.merge(upper, this::publish);
          }
          return fit;
        };
    memory.watch(upper);
    boolean hasMerged =
        requireNonNull(
            lower.change(lower.first, _ -> requireNonNull(upper.change(upper.first, merge))));
    memory.removeRetired();
    return hasMerged;
  }

  private static boolean fitTogether(Shard one, Shard other, int mostEntries) {
    return one.depth == other.depth && one.count() + other.count() <= mostEntries;
  }
}
