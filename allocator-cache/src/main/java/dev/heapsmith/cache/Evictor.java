package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.chunk.Memory;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Takes out the entries that have expired, and then those that {@link HitDensity} values least. A
 * pinned one would free nothing, and stays.
 *
 * <p>A hand goes round the index, as in CLOCK. To free some bytes it passes entries of many times
 * as many, ages them, and evicts the lowest in rank. So ages are measured in bytes, as the limit
 * is, and a few large entries are found among many small ones.
 */
final class Evictor {
  /** The hand goes round this often while the cache's bytes are replaced once. */
  private static final int ROUNDS_PER_TURNOVER = 24;

  /** The hand counts in these parts of a round. Its upper bits are the round's number. */
  private static final int PLACE_BITS = 40;

  private static final long ROUND = 1L << PLACE_BITS;

  /** A step passes no more entries, which bounds what it takes of the Java heap. */
  private static final int MOST_ENTRIES_IN_STEP = 100_000;

  /** A step's {@link Candidates} are reused unless they have grown beyond this. */
  private static final int MOST_ENTRIES_KEPT = 8 * Shard.SLOTS;

  private final Contents contents;
  private final Index index;
  private final Memory memory;
  private final HitDensity policy;
  private final AtomicLong hand = new AtomicLong();
  private final AtomicReference<@Nullable Candidates> spare = new AtomicReference<>();

  Evictor(Contents contents, HitDensity policy) {
    this.contents = contents;
    this.policy = policy;
    index = contents.index;
    memory = requireNonNull(contents.store.blocks().memory());
  }

  /** Evicts until some bytes are freed, or no entry is left. */
  void evict(long bytes) {
    evict(bytes, Long.MAX_VALUE);
  }

  /**
   * Evicts entries of at most {@code largest} bytes. Returns false if it has run out of them first.
   */
  @CanIgnoreReturnValue
  boolean evict(long bytes, long largest) {
    long left = bytes - contents.expiry.dropDue(bytes);
    // Other threads move the hand too, so only a whole round of one's own shows that none is left.
    for (long place = hand.get(), passedInVain = 0; left > 0 && passedInVain < ROUND; ) {
      long share = Math.min(left, bytesOfLongestStep());
      long width = widthFor(share);
      place = passedInVain == 0 ? advance(width) : place;
      long freed = step(place, width, share, largest);
      left -= freed;
      passedInVain = freed == 0 ? passedInVain + width : 0;
      place += width;
    }
    return left <= 0;
  }

  private long heldBytes() {
    return Math.max(1, memory.reservedBytes());
  }

  private long entries() {
    return Math.max(1, contents.size.sum());
  }

  private long bytesOfLongestStep() {
    double ofRound = Math.min(1, (double) MOST_ENTRIES_IN_STEP / (double) entries());
    return 1 + (long) (ofRound * (double) heldBytes() / ROUNDS_PER_TURNOVER);
  }

  /**
   * Returns how far the hand moves to free some bytes, or an entry of the mean size if that is
   * more.
   */
  private long widthFor(long bytes) {
    double share = Math.max((double) bytes / (double) heldBytes(), 1.0 / (double) entries());
    return (long) (Math.min(1, share * ROUNDS_PER_TURNOVER) * ROUND);
  }

  /** Moves the hand, and returns where it was. */
  private long advance(long width) {
    long place = hand.getAndAdd(width);
    if (roundOf(place + width) != roundOf(place)) {
      policy.learn(roundOf(place + width));
    }
    return place;
  }

  private static long roundOf(long place) {
    return place >>> PLACE_BITS;
  }

  /** Passes a part of the index, and evicts the lowest in rank until some bytes are freed. */
  private long step(long from, long width, long bytes, long largest) {
    Candidates candidates = requireNonNullElseGet(spare.getAndSet(null), Candidates::new);
    candidates.clear();
    for (long passed = 0; passed < width; ) {
      long place = from + passed;
      long rest = width - passed;
      // The hand's place within its round gives the top bits of a hash, and so a shard.
      long hash = place << (Long.SIZE - PLACE_BITS);
      passed += index.locked(hash, shard -> pass(shard, place, rest, candidates));
    }
    // About one in ROUNDS_PER_TURNOVER of the entries passed will be evicted.
    Prefetch.blocks(
        candidates.peek(Math.min(candidates.count() / ROUNDS_PER_TURNOVER, 2 * Prefetch.BATCH)),
        contents.store);
    long freed = 0;
    while (freed < bytes && candidates.hasNext()) {
      long left = bytes - freed;
      freed +=
          index.locked(
              candidates.nextShard(), shard -> evictNext(shard, candidates, left, largest));
    }
    if (candidates.capacity() <= MOST_ENTRIES_KEPT) {
      spare.set(candidates);
    }
    return freed;
  }

  /**
   * Ages a locked shard's slots from a place on, and adds them to the candidates. It stops after a
   * width or at the shard's end, and returns how far it has come.
   */
  private long pass(Shard shard, long place, long width, Candidates candidates) {
    long shardWidth = ROUND >>> shard.depth;
    long from = place & (shardWidth - 1);
    long to = Math.min(from + width, shardWidth);
    candidates.addAged(
        shard,
        (int) (from * Shard.SLOTS / shardWidth),
        (int) (to * Shard.SLOTS / shardWidth),
        roundOf(place),
        policy);
    return to - from;
  }

  /** Evicts the next candidates while they lie in a locked shard. Returns their bytes. */
  private long evictNext(Shard shard, Candidates candidates, long bytes, long largest) {
    long freed = 0;
    while (freed < bytes && candidates.hasNext() && shard.covers(candidates.nextShard())) {
      long slot = candidates.take();
      long address = Links.address(slot);
      // The tag serves as the hash, as only its low bits choose the home slot.
      int position = shard.positionOf(Links.tag(slot), address);
      if (position != Shard.ABSENT
          && !contents.pins.holds(address)
          && (largest == Long.MAX_VALUE || contents.entryAt(address).size() <= largest)) {
        freed += evictAt(shard, position);
      }
    }
    return freed;
  }

  private long evictAt(Shard shard, int position) {
    long slot = shard.slot(position);
    long size = contents.store.sizeIfLive(Links.address(slot));
    // Small entries leave a ghost only now and then, so ghosts last a turnover whatever the sizes.
    long bytesPerGhost = (heldBytes() >>> shard.depth) / Ghosts.COUNT;
    if (size > ThreadLocalRandom.current().nextLong(bytesPerGhost + 1)) {
      shard.addGhost(contents.hashes.of(contents.entryIn(shard, position)), Links.history(slot));
    }
    contents.evict(shard, position, size);
    return size;
  }

  /** Frees a slot of a locked shard that is full, as when the limit has no room to split it. */
  void freeSlot(Shard shard) {
    contents.expiry.dropDue(shard);
    Candidates candidates = requireNonNullElseGet(spare.getAndSet(null), Candidates::new);
    for (long passed = 0; shard.isFull() && passed < ROUND >>> shard.depth; ) {
      long width = widthFor(0);
      candidates.clear();
      passed += pass(shard, advance(width), width, candidates);
      long _ = evictNext(shard, candidates, 1, Long.MAX_VALUE);
    }
    spare.set(candidates);
    for (int position = 0; shard.isFull(); position++) {
      // Every entry here is pinned. One leaves the index, and its pin stays valid.
      if (shard.slot(position) != 0) {
        contents.evict(shard, position);
      }
    }
  }

  /** Returns the address of each entry whose key and value have more than some bytes. */
  long[] entriesAbove(long size) {
    LongStream.Builder found = LongStream.builder();
    index.forEachLocked(
        shard ->
            Arrays.stream(shard.slots())
                .map(Links::address)
                .filter(address -> contents.entryAt(address).size() > size)
                .forEach(found));
    return found.build().toArray();
  }
}
