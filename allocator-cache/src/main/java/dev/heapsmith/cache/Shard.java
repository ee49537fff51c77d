package dev.heapsmith.cache;

import static dev.heapsmith.cache.Links.AGED;
import static dev.heapsmith.cache.Links.HITS;
import static dev.heapsmith.cache.Links.ONE_HIT;
import static dev.heapsmith.cache.Links.ON_TRIAL;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.concurrent.locks.StampedLock;
import java.util.function.LongUnaryOperator;

/**
 * The slots of the keys whose hashes begin with some bits, in open addressing. It is its own lock,
 * which each change takes. A reader takes none, and validates what it has read.
 *
 * <p>It chooses victims as S3-FIFO does, with two clock hands in place of the queues. A new entry
 * is on trial, and goes soon unless it is hit. Then it leaves a ghost, and if its key comes back
 * while that lasts, it is spared a second trial. Any other entry lasts a round of its hand for each
 * hit.
 */
@SuppressWarnings("serial")
final class Shard extends StampedLock {
  static final int SLOTS = 1024;

  /** The slots, then a byte of ghost for nearly each, and last the shard's {@link #first} hash. */
  static final int BYTES = SLOTS * (Long.BYTES + 1);

  private static final int GHOSTS_AT = SLOTS * Long.BYTES;
  private static final int FIRST_AT = BYTES - Long.BYTES;

  static final int ABSENT = -1;

  static final int MOST_ENTRIES = SLOTS / 8 * 7;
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

  /** Holds the block. A reader that finds it with a former address is stopped by its bounds. */
  private MemorySegment memory;

  /** Of the block. It is stored after the memory. */
  private volatile long address;

  private boolean isRetired;
  private boolean hasGhosts;
  private int count;
  private int onTrial;
  private int trialHand;
  private int mainHand;

  /** Takes a new block. */
  Shard(MemorySegment memory, long address, long first, int depth) {
    this.memory = memory;
    this.address = address;
    this.first = first;
    this.depth = depth;
    Bulk.clear(memory, offset(), FIRST_AT);
    memory.set(JAVA_LONG_UNALIGNED, offset() + FIRST_AT, first);
  }

  /**
   * Returns the first hash of the shard in a block of at least {@link #BYTES}; any number, if it
   * holds none.
   */
  static long firstIn(MemorySegment around, long block) {
    return around.get(JAVA_LONG_UNALIGNED, block - around.address() + FIRST_AT);
  }

  long address() {
    return address;
  }

  void setBlock(MemorySegment around, long moved) {
    memory = around;
    address = moved;
  }

  private long offset() {
    return address - memory.address();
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

  boolean isFull() {
    return count >= MOST_ENTRIES;
  }

  long slot(int position) {
    long block = address;
    MemorySegment around = memory;
    return around.get(JAVA_LONG_UNALIGNED, block - around.address() + (long) position * Long.BYTES);
  }

  void setSlot(int position, long slot) {
    memory.set(JAVA_LONG_UNALIGNED, offset() + (long) position * Long.BYTES, slot);
  }

  static int home(int tag) {
    return tag & (SLOTS - 1);
  }

  static int next(int position) {
    return (position + 1) & (SLOTS - 1);
  }

  /** Has the processor fetch what the admission of a hash will need. It takes no lock. */
  void prefetch(long hash) {
    long block = address;
    MemorySegment around = memory;
    int home = home(Links.tagOf(hash));
    try {
      Prefetch.at(around, block - around.address() + (long) home * Long.BYTES);
      if (hasGhosts) {
        Prefetch.at(around, block - around.address() + GHOSTS_AT + home);
      }
    } catch (IllegalStateException | IndexOutOfBoundsException ignored) {
      // The block has just moved, and its former memory has gone.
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

  private long ghostOffset(int tag) {
    return offset() + GHOSTS_AT + home(tag) % (FIRST_AT - GHOSTS_AT);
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
    long[] all = new long[count];
    for (int position = 0, found = 0; found < count; position++) {
      all[found] = slot(position);
      found += all[found] == 0 ? 0 : 1;
    }
    return all;
  }

  /** Returns a new shard, in a new block, that has taken the upper half of this one's hashes. */
  Shard split(MemorySegment around, long block, LongUnaryOperator hashOfAddress) {
    long[] all = slots();
    long[] hashes = Arrays.stream(all).map(Links::address).map(hashOfAddress).toArray();
    Shard upper = new Shard(around, block, first | Long.MIN_VALUE >>> depth, depth + 1);
    upper.earliestDeadline = earliestDeadline;
    upper.hasGhosts = hasGhosts;
    MemorySegment.copy(memory, ghostOffset(0), around, upper.ghostOffset(0), FIRST_AT - GHOSTS_AT);
    Bulk.clear(memory, offset(), GHOSTS_AT);
    count = 0;
    onTrial = 0;
    for (int i = 0; i < all.length; i++) {
      (hashes[i] << depth < 0 ? upper : this).insert(all[i]);
    }
    depth++;
    return upper;
  }

  /** Undoes {@link #split}. */
  void merge(Shard upper) {
    for (long slot : upper.slots()) {
      insert(slot);
    }
    depth--;
    earliestDeadline = Math.min(earliestDeadline, upper.earliestDeadline);
    upper.retire();
  }

  /** Has it cover no hash, before its block is freed. */
  void retire() {
    isRetired = true;
    count = 0;
  }
}
