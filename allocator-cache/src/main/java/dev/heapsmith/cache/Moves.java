package dev.heapsmith.cache;

import com.google.common.collect.Lists;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.FencedSpans;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.store.Owner;
import dev.heapsmith.handles.store.Store;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/**
 * Moves entries, or evicts those that cannot be moved. An entry's key says which shard has its
 * address. The caller is {@linkplain Writers#alone alone}, except in {@link #compact}.
 */
final class Moves {
  private final Contents contents;
  private final Store store;
  private final InnerHeap blocks;

  Moves(Contents contents) {
    this.contents = contents;
    store = contents.store;
    blocks = store.blocks();
  }

  /**
   * Moves every entry out of some spans, or evicts it if no place is at hand.
   *
   * @param allowance the bytes that the policy may evict to make such places. Without that, the
   *     entries that happen to lie in the way would go, and those that are worth least could stay
   *     for ever.
   */
  void moveOut(List<Span> spans, long allowance) {
    long most = contents.evictedBytes.sum() + allowance;
    try (FencedSpans room = blocks.fence(spans)) {
      takeOut(
          room,
          address ->
              tryToMoveToGap(address) || (tryToEvictFor(address, most) && tryToMoveToGap(address)));
    }
  }

  private boolean tryToEvictFor(long address, long mostEvictedBytes) {
    long size = store.sizeIfLive(address);
    return blocks.canClearRoom()
        && contents.evictedBytes.sum() + size <= mostEvictedBytes
        && contents.evictor.evict(size, Long.MAX_VALUE);
  }

  /** Evicts every entry in some spans, and returns whether any was there. */
  boolean evictAll(List<Span> spans) {
    try (FencedSpans room = blocks.fence(spans)) {
      return takeOut(room, _ -> false) > 0;
    }
  }

  /**
   * Takes every entry out of a fenced chunk. The block of a pinned one stays until its last unpin.
   *
   * @param mayGrow whether the limit has room for new chunks to move the entries to
   */
  void drain(HeldChunk chunk, FencedSpans room, boolean mayGrow) {
    // A pool has no fences. Those of the chunk's slots that it offers are held until the end.
    Set<Long> held = new HashSet<>();
    try {
      takeOut(
          room,
          address ->
              held.contains(address)
                  || tryToMoveToGap(address)
                  || ((mayGrow || !blocks.canClearRoom())
                      && tryToMoveToNewBlock(address, chunk, held)));
    } finally {
      held.forEach(store::free);
    }
  }

  /** Moves entries out of sparse pages and chunks, and gives those back. Puts go on meanwhile. */
  void compact() {
    blocks.replanCompaction();
    long hash = 0;
    do {
      long from = hash;
      // The stripe keeps a copy that is half made from being taken for a leak.
      hash =
          contents.writers.together(
              () -> store.timed(() -> contents.index.locked(from, this::compact)));
    } while (hash != 0);
    blocks.heap().trim();
  }

  /** Returns the hash after the shard's last. */
  private long compact(Shard shard) {
    for (int position = 0; position < Shard.SLOTS; position++) {
      long slot = shard.slot(position);
      if (slot != 0 && !contents.pins.holds(Links.address(slot))) {
        shard.setSlot(
            position,
            Links.withAddress(slot, store.counted(Links.address(slot), blocks.heap()::relocate)));
      }
    }
    return shard.end();
  }

  /**
   * Evicts each entry in some room that a function does not move. Returns how many blocks there
   * were.
   */
  @CanIgnoreReturnValue
  private long takeOut(FencedSpans room, LongPredicate tryToMove) {
    return store.timed(
        () -> {
          List<Long> addresses = Longs.asList(room.blocks().toArray());
          for (List<Long> batch : Lists.partition(addresses, Prefetch.BATCH)) {
            prefetchSlots(batch);
            batch.stream().filter(address -> !tryToMove.test(address)).forEach(this::evict);
          }
          return addresses.size();
        });
  }

  private void prefetchSlots(List<Long> addresses) {
    // The hashes come first, so that the loop of misses is short and they overlap.
    for (long hash : addresses.stream().mapToLong(each -> hashAt(each).orElse(0)).toArray()) {
      contents.index.shardOf(hash).prefetch(hash);
    }
  }

  private boolean tryToMoveToGap(long address) {
    return blocks.canClearRoom() && tryToMove(address, blocks::moveElsewhere);
  }

  private boolean tryToMoveToNewBlock(long address, HeldChunk from, Set<Long> held) {
    long size = store.sizeIfLive(address);
    long target = size == 0 ? 0 : tryToTake(size);
    for (; from.contains(target); target = tryToTake(size)) {
      held.add(target);
    }
    // The block is taken before the shard's lock, under which no source may be called.
    AtomicLong unused = new AtomicLong(target);
    try {
      return target != 0 && tryToMove(address, _ -> blocks.move(address, unused.getAndSet(0)));
    } finally {
      store.free(unused.get());
    }
  }

  /** Returns a new block, or 0 if the heap has no room. */
  long tryToTake(long size) {
    try {
      return blocks.take(size, Links.ALIGNMENT);
    } catch (Refusal full) {
      return 0;
    }
  }

  private boolean tryToMove(long address, Owner.Mover mover) {
    return withEntry(
        address,
        (shard, position) -> {
          if (position == Shard.ABSENT || contents.pins.holds(address)) {
            return false;
          }
          long after = store.counted(address, mover);
          shard.setSlot(position, Links.withAddress(shard.slot(position), after));
          return after != address;
        });
  }

  /** Evicts the entry at an address. A block that no entry has is freed. */
  void evict(long address) {
    boolean hasGone =
        withEntry(
            address,
            (shard, position) -> {
              if (position != Shard.ABSENT) {
                contents.evict(shard, position);
              }
              return position != Shard.ABSENT;
            });
    if (!hasGone) {
      freeIfLeaked(address);
    }
  }

  /**
   * Frees the blocks that {@link Error}s have left behind. It takes time in proportion to the heap.
   */
  void freeLeaks() {
    LongStream.Builder live = LongStream.builder();
    blocks
        .heap()
        .walk(
            (address, _, used) -> {
              if (used) {
                live.add(address);
              }
            });
    live.build().forEach(this::freeIfLeaked);
  }

  /**
   * Frees a block that is neither in the index nor pinned, unless a put may be about to enter it.
   */
  private void freeIfLeaked(long address) {
    long stamp = contents.writers.stamp();
    withEntry(
        address,
        (_, position) -> {
          boolean hasLeaked =
              position == Shard.ABSENT
                  && stamp != Writers.BUSY
                  && !contents.pins.holds(address)
                  && store.sizeIfLive(address) > 0
                  && contents.writers.stamp() == stamp;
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
    OptionalLong hash = hashAt(address);
    return hash.isEmpty()
        || contents.index.locked(
            hash.getAsLong(),
            shard -> test.test(shard, shard.positionOf(hash.getAsLong(), address)));
  }

  /** Returns the hash of a block's key, or nothing if the block has been freed. */
  private OptionalLong hashAt(long address) {
    try {
      // The block may be half written or freed. Then no shard has it, whatever the hash.
      long usable = blocks.heap().sizeOf(address);
      Entry entry = contents.entryAt(address);
      return OptionalLong.of(entry.fitsIn(usable - contents.lead) ? contents.hashes.of(entry) : 0);
    } catch (InvalidBlockException
        | IndexOutOfBoundsException
        | IllegalStateException freedMeanwhile) {
      store.checkOpen();
      return OptionalLong.empty();
    }
  }
}
