package dev.heapsmith.cache;

import static dev.heapsmith.cache.Links.AGED;
import static dev.heapsmith.cache.Links.HITS;
import static dev.heapsmith.cache.Links.ONE_HIT;
import static dev.heapsmith.cache.Links.ON_TRIAL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.google.common.primitives.Longs;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The slots of the keys whose hashes begin with some bits, in open addressing. Its monitor guards
 * each change. A reader takes no lock, and checks afterwards that the {@linkplain #version version}
 * has not changed. An {@link Error} that cuts a change short leaves the version odd, and the next
 * thread to take the lock repairs the slots.
 *
 * <p>It chooses victims as S3-FIFO does, with two clock hands in place of the queues. A new entry
 * is on trial, and goes soon unless it is hit. Then it leaves a ghost, and if its key comes back
 * while that lasts, it is spared a second trial. Any other entry lasts a round of its hand for each
 * hit.
 */
final class Shard {
  static final int SLOTS = 1024;

  /** The slots, and then a byte of ghost for each. */
  static final int BYTES = SLOTS * (Long.BYTES + 1);

  private static final int GHOSTS_AT = SLOTS * Long.BYTES;

  static final int ABSENT = -1;

  /** With this many entries, a shard splits if the index can grow. */
  static final int CROWDED = SLOTS / 8 * 7;

  /** With this many, each new entry evicts another. */
  private static final int FULL = SLOTS / 32 * 29;

  private static final VarHandle SLOT = JAVA_LONG.varHandle();
  private static final VarHandle VERSION =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "version", VarHandle.class, Shard.class, int.class);
  private static final int TRIAL_SHARE = 10;

  // A hand sweeps runs of slots, far apart. Going straight round would crowd the slots ahead of it.
  private static final int RUN = 16;
  private static final int RUN_STRIDE = 39 * RUN;

  /** The lowest hash that it covers. */
  final long first;

  /** How many of a hash's bits it takes to find it. */
  int depth;

  /** No entry expires before this. */
  long earliestDeadline = Entry.NEVER;

  // During a change in a file: the entries whose marks a repair must erase, unless a slot has them.
  long arriving;
  long leaving;

  private final Tally tally;

  /** Its part of the {@link IndexMemory}. */
  private MemorySegment memory;

  /** Odd during a change. */
  private int version;

  /** What a rebuild is putting into the slots, or null. */
  private long @Nullable [] rebuilding;

  /** The count of entries that the tally has. */
  private int reported;

  private boolean isRetired;
  private boolean hasGhosts;
  private int count;
  private int onTrial;
  private int trialHand;
  private int mainHand;

  /** What all shards of a cache share. */
  record Tally(LongAdder entries, LongConsumer erase) {}

  Shard(Tally tally, MemorySegment memory, long first, int depth) {
    this.tally = tally;
    this.memory = memory;
    this.first = first;
    this.depth = depth;
    Bulk.clear(memory, 0, BYTES);
  }

  /** Runs a change under the lock, or returns null if the shard no longer covers a hash. */
  synchronized <T> @Nullable T change(long hash, Function<Shard, T> action) {
    boolean wasCutShort = (version & 1) != 0;
    VERSION.setOpaque(this, version | 1);
    VarHandle.storeStoreFence();
    if (wasCutShort) {
      repair();
    }
    T result = covers(hash) ? action.apply(this) : null;
    if (count != reported) {
      tally.entries.add(count - reported);
      reported = count;
    }
    arriving = 0;
    leaving = 0;
    VERSION.setRelease(this, version + 1);
    return result;
  }

  /** Returns what {@link #isUnchangedSince} takes. No read that begins during a change is valid. */
  int version() {
    return (int) VERSION.getAcquire(this) & ~1;
  }

  boolean isUnchangedSince(int seen) {
    VarHandle.acquireFence();
    return version == seen;
  }

  /** A change that was cut short may have left a slot twice, or out of its place. None is lost. */
  private void repair() {
    if (!isRetired) {
      rebuild(rebuilding != null ? rebuilding : Arrays.stream(slots()).distinct().toArray());
      for (long address : new long[] {arriving, leaving}) {
        if (address != 0
            && Arrays.stream(slots()).noneMatch(slot -> Links.address(slot) == address)) {
          tally.erase.accept(address);
        }
      }
      arriving = 0;
      leaving = 0;
    }
  }

  private void rebuild(long[] slots) {
    rebuilding = slots;
    Bulk.clear(memory, 0, GHOSTS_AT);
    count = 0;
    onTrial = 0;
    for (long slot : slots) {
      insert(slot);
    }
    rebuilding = null;
  }

  boolean isRetired() {
    return isRetired;
  }

  void moveTo(MemorySegment place) {
    place.copyFrom(memory);
    memory = place;
  }

  boolean covers(long hash) {
    return ((hash ^ first) & ~(-1L >>> depth)) == 0 && !isRetired;
  }

  /** Returns the hash after its last, which is 0 for the last shard. */
  long end() {
    return first + (-1L >>> depth) + 1;
  }

  int count() {
    return count;
  }

  boolean isCrowded() {
    return count >= CROWDED;
  }

  boolean isFull() {
    return count >= FULL;
  }

  long slot(int position) {
    return memory.get(JAVA_LONG_UNALIGNED, (long) position * Long.BYTES);
  }

  void setSlot(int position, long slot) {
    memory.set(JAVA_LONG_UNALIGNED, (long) position * Long.BYTES, slot);
  }

  /** Counts a hit of a slot's entry, with or without the lock. One that races a change is lost. */
  void noteHit(int position, long slot) {
    if ((slot & Links.HITS) != Links.HITS) {
      boolean _ =
          (boolean) SLOT.compareAndSet(memory, (long) position * Long.BYTES, slot, slot + ONE_HIT);
    }
  }

  static int home(int tag) {
    return tag & (SLOTS - 1);
  }

  static int next(int position) {
    return (position + 1) & (SLOTS - 1);
  }

  /** Has the processor fetch what the admission of a hash will need. It takes no lock. */
  void prefetch(long hash) {
    int home = home(Links.tagOf(hash));
    try {
      Prefetch.at(memory, (long) home * Long.BYTES);
      if (hasGhosts) {
        Prefetch.at(memory, GHOSTS_AT + home);
      }
    } catch (IllegalStateException ignored) {
      // The shard has just moved, and its former memory has gone.
    }
  }

  /** Returns the position of the entry at an address, or {@link #ABSENT}. */
  int positionOf(long hash, long address) {
    for (int position = home(Links.tagOf(hash)); slot(position) != 0; position = next(position)) {
      if (Links.address(slot(position)) == address) {
        return position;
      }
    }
    return ABSENT;
  }

  /** Adds an entry whose key is absent. */
  void admit(long hash, long address) {
    int tag = Links.tagOf(hash);
    boolean hasGhost = hasGhosts && memory.get(JAVA_BYTE, ghostOffset(tag)) == ghostOf(tag);
    if (hasGhost) {
      memory.set(JAVA_BYTE, ghostOffset(tag), (byte) 0);
    }
    insert(Links.of(hash, address) | (hasGhost ? 0 : ON_TRIAL));
  }

  private static long ghostOffset(int tag) {
    return GHOSTS_AT + (long) home(tag);
  }

  private static byte ghostOf(int tag) {
    return (byte) (1 + tag / SLOTS);
  }

  private void insert(long slot) {
    int position = home(Links.tag(slot));
    while (slot(position) != 0) {
      position = next(position);
    }
    setSlot(position, slot);
    count++;
    onTrial += (slot & ON_TRIAL) == 0 ? 0 : 1;
  }

  /** Empties a slot, and moves up those that had to pass it. */
  void delete(int position) {
    onTrial -= (slot(position) & ON_TRIAL) == 0 ? 0 : 1;
    count--;
    int hole = position;
    for (int at = next(hole); slot(at) != 0; at = next(at)) {
      if (home(at - Links.tag(slot(at))) >= home(at - hole)) {
        setSlot(hole, slot(at));
        hole = at;
      }
    }
    setSlot(hole, 0);
  }

  /** Returns the position of the entry to evict next. There must be an entry. */
  int chooseVictim() {
    while (true) {
      boolean isTrial = onTrial * TRIAL_SHARE > count;
      int hand = isTrial ? trialHand++ : mainHand++;
      int position =
          home((hand >>> Integer.numberOfTrailingZeros(RUN)) * RUN_STRIDE + (hand & (RUN - 1)));
      long slot = slot(position);
      if (slot == 0 || ((slot & ON_TRIAL) != 0) != isTrial) {
        continue;
      }
      if (isTrial && (slot & HITS) != 0) {
        setSlot(position, slot & ~(HITS | ON_TRIAL | AGED));
        onTrial--;
      } else if (isTrial && (slot & AGED) == 0) {
        setSlot(position, slot | AGED);
      } else if ((slot & HITS) != 0) {
        setSlot(position, slot - ONE_HIT);
      } else {
        if (isTrial) {
          hasGhosts = true;
          memory.set(JAVA_BYTE, ghostOffset(Links.tag(slot)), ghostOf(Links.tag(slot)));
        }
        return position;
      }
    }
  }

  /** Returns the slots that hold entries. */
  long[] slots() {
    return IntStream.range(0, SLOTS).mapToLong(this::slot).filter(slot -> slot != 0).toArray();
  }

  /**
   * Gives the upper half of its hashes to a new shard, which a function is to enter in the index.
   */
  void split(MemorySegment place, LongUnaryOperator hashOfAddress, Consumer<Shard> publish) {
    LongStream.Builder toLower = LongStream.builder();
    Shard upper = new Shard(tally, place, first | Long.MIN_VALUE >>> depth, depth + 1);
    for (long slot : slots()) {
      if (hashOfAddress.applyAsLong(Links.address(slot)) << depth < 0) {
        upper.insert(slot);
      } else {
        toLower.add(slot);
      }
    }
    long[] lower = toLower.build().toArray();
    upper.earliestDeadline = earliestDeadline;
    upper.hasGhosts = hasGhosts;
    upper.reported = upper.count;
    MemorySegment.copy(memory, GHOSTS_AT, place, GHOSTS_AT, SLOTS);
    publish.accept(upper);
    depth++;
    reported -= count - lower.length;
    rebuild(lower);
  }

  /** Undoes {@link #split}. Both shards are locked. */
  void merge(Shard upper, Consumer<Shard> publish) {
    long[] both = Longs.concat(slots(), upper.slots());
    rebuilding = both;
    depth--;
    earliestDeadline = Math.min(earliestDeadline, upper.earliestDeadline);
    upper.isRetired = true;
    upper.count = 0;
    publish.accept(this);
    rebuild(both);
  }
}
