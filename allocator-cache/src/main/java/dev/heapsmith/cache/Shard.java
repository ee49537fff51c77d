package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.google.common.primitives.Longs;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.ConstantBootstraps;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.Arrays;
import java.util.NavigableSet;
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
 */
final class Shard {
  static final int SLOTS = 1024;

  static final int SLOT_BYTES = SLOTS * Long.BYTES;

  /** The slots, and then the {@link Ghosts}. */
  static final int BYTES = SLOT_BYTES + Ghosts.BYTES;

  static final int ABSENT = -1;

  /** With this many entries, a shard splits if the index can grow. */
  static final int CROWDED = SLOTS / 8 * 7;

  /** With this many, each new entry evicts another. */
  static final int FULL = SLOTS / 32 * 29;

  private static final VarHandle SLOT = JAVA_LONG.varHandle();
  private static final VarHandle VERSION =
      ConstantBootstraps.fieldVarHandle(
          MethodHandles.lookup(), "version", VarHandle.class, Shard.class, int.class);

  /**
   * The policy learns from this many shards. More would only make threads contend for its counts.
   */
  private static final int SAMPLED_SHARDS = 32;

  /** The lowest hash that it covers. */
  final long first;

  /** How many of a hash's bits it takes to find it. */
  int depth;

  /** Its number in the {@link IndexMemory}. */
  int place;

  final ExpiryQueue deadlines;

  // During a change in a file: the entries whose marks a repair must erase, unless a slot has them.
  long arriving;
  long leaving;

  private final Shared shared;

  /** Its part of the {@link IndexMemory}. */
  private MemorySegment memory;

  /** Odd during a change. */
  private int version;

  /** What a rebuild is putting into the slots, or null. */
  private long @Nullable [] rebuilding;

  /** Its part of the shared count of entries. */
  private int reported;

  private boolean isRetired;
  private boolean hasGhosts;
  private int count;

  /** What all shards of a cache share. */
  record Shared(
      LongAdder entries,
      LongConsumer erase,
      HitDensity policy,
      NavigableSet<ExpiryQueue.Alarm> alarms) {}

  Shard(Shared shared, MemorySegment memory, long first, int depth) {
    this.shared = shared;
    this.memory = memory;
    this.first = first;
    this.depth = depth;
    deadlines = new ExpiryQueue(shared.alarms, first);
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
      shared.entries.add(count - reported);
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
      deadlines.reset(Long.MIN_VALUE);
      rebuild(rebuilding != null ? rebuilding : Arrays.stream(slots()).distinct().toArray());
      for (long address : new long[] {arriving, leaving}) {
        if (address != 0
            && Arrays.stream(slots()).noneMatch(slot -> Links.address(slot) == address)) {
          shared.erase.accept(address);
        }
      }
      arriving = 0;
      leaving = 0;
    }
  }

  private void rebuild(long[] slots) {
    rebuilding = slots;
    Bulk.clear(memory, 0, SLOT_BYTES);
    count = 0;

    for (long slot : slots) {
      insert(slot);
    }
    rebuilding = null;
  }

  boolean isRetired() {
    return isRetired;
  }

  void moveTo(MemorySegment target) {
    target.copyFrom(memory);
    memory = target;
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

  /** Counts a read of a slot's entry, with or without the lock. One that races a change is lost. */
  void noteRead(int position, long slot) {
    int history = Links.history(slot);
    long next = Links.withHistory(slot, History.afterRead(history));
    if (next != slot
        && (boolean) SLOT.compareAndSet(memory, (long) position * Long.BYTES, slot, next)
        && isSampled()) {
      shared.policy.countRead(history);
    }
  }

  private boolean isSampled() {
    return Long.rotateLeft(first, depth) < SAMPLED_SHARDS;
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
        Prefetch.at(memory, Ghosts.offsetOf(hash));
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

  /** Returns the address of an entry that has just had a hash's tag, or 0. It takes no lock. */
  long likelyAddress(long hash) {
    int seen = version();
    int tag = Links.tagOf(hash);
    for (int position = home(tag); ; position = next(position)) {
      long slot = slot(position);
      if (slot == 0 || !isUnchangedSince(seen)) {
        return 0;
      } else if (Links.tag(slot) == tag) {
        return Links.address(slot);
      }
    }
  }

  /** Adds an entry whose key is absent. A ghost of the key overrides the given history. */
  void admit(long hash, int history, long address) {
    int ghost = hasGhosts ? Ghosts.take(memory, hash) : Ghosts.NONE;
    if (ghost != Ghosts.NONE && isSampled()) {
      shared.policy.countRead(ghost);
    }
    insert(Links.of(hash, ghost == Ghosts.NONE ? history : History.afterRead(ghost), address));
  }

  void addGhost(long hash, int history) {
    hasGhosts = true;
    Ghosts.add(memory, hash, history);
  }

  private void insert(long slot) {
    int position = home(Links.tag(slot));
    while (slot(position) != 0) {
      position = next(position);
    }
    setSlot(position, slot);
    count++;
  }

  /** Empties a slot, and moves up those that had to pass it. */
  void delete(int position) {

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

  /**
   * Ages a range of slots by one round, and copies those that hold entries into an array from an
   * offset on. Returns the offset after them.
   */
  int age(int from, int to, long round, long[] copies, int offset) {
    int firstAgeKept = History.firstAgeKeptIn(round);
    long start = (long) from * Long.BYTES;
    // In an array and with no branch, the compiler ages several slots at once.
    MemorySegment.copy(memory, JAVA_LONG_UNALIGNED, start, copies, offset, to - from);
    for (int i = offset; i < offset + to - from; i++) {
      copies[i] = Links.aged(copies[i], firstAgeKept);
    }
    MemorySegment.copy(copies, offset, memory, JAVA_LONG_UNALIGNED, start, to - from);
    int end = offset;
    for (int i = offset; i < offset + to - from; i++) {
      long slot = copies[i];
      copies[end] = slot;
      end += (int) Links.oneIfInUse(slot);
    }
    if (isSampled()) {
      for (int i = offset; i < end; i++) {
        shared.policy.countExposure(Links.history(copies[i]));
      }
      Ghosts.age(memory, from, to, firstAgeKept, shared.policy);
    }
    return end;
  }

  /** Returns the slots that have a tag. */
  long[] slotsWith(int tag) {
    return IntStream.iterate(home(tag), position -> slot(position) != 0, Shard::next)
        .mapToLong(this::slot)
        .filter(slot -> Links.tag(slot) == tag)
        .toArray();
  }

  /** Returns the slots that hold entries. */
  long[] slots() {
    return IntStream.range(0, SLOTS).mapToLong(this::slot).filter(slot -> slot != 0).toArray();
  }

  /**
   * Gives the upper half of its hashes to a new shard, which a function is to enter in the index.
   */
  void split(MemorySegment target, LongUnaryOperator hashOfAddress, Consumer<Shard> publish) {
    LongStream.Builder toLower = LongStream.builder();
    Shard upper = new Shard(shared, target, first | Long.MIN_VALUE >>> depth, depth + 1);
    for (long slot : slots()) {
      if (hashOfAddress.applyAsLong(Links.address(slot)) << depth < 0) {
        upper.insert(slot);
      } else {
        toLower.add(slot);
      }
    }
    long[] lower = toLower.build().toArray();
    upper.deadlines.reset(deadlines.earliest());
    upper.hasGhosts = hasGhosts;
    upper.reported = upper.count;
    MemorySegment.copy(memory, SLOT_BYTES, target, SLOT_BYTES, Ghosts.BYTES);
    publish.accept(upper);
    depth++;
    reported -= count - lower.length;
    rebuild(lower);
  }

  /** Undoes {@link #split}. Both shards are locked. */
  void merge(Shard upper, Consumer<Shard> publish) {
    long[] both = Longs.concat(slots(), upper.slots());
    deadlines.reset(Math.min(deadlines.earliest(), upper.deadlines.earliest()));
    rebuilding = both;
    depth--;
    upper.isRetired = true;
    upper.count = 0;
    publish.accept(this);
    rebuild(both);
  }
}
