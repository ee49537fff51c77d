package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The memory of the index's shards. It comes from the system, never from the entries' source or
 * file, so no shard stands in the way of a large entry. It is charged to the entries' limit.
 *
 * <p>The shards lie side by side with no gaps, in slabs that grow with the index. When one goes,
 * the last takes its place. The lock of the {@link Index} guards this class.
 */
final class IndexMemory {
  /** A slab adds this fraction to the index. */
  private static final int GROWTH_DIVISOR = 16;

  private static final int MOST_SHARDS_IN_SLAB = 1024;

  private record Slab(long address, int firstPlace) {}

  private final Heap heap;
  private final Memory limited;
  private final Deque<Slab> slabs = new ArrayDeque<>();

  /** Of all slabs. The first ones have the {@link #shards}. */
  private final List<MemorySegment> places = new ArrayList<>();

  private final ArrayList<Shard> shards = new ArrayList<>();
  private final List<Shard> watched = new ArrayList<>();

  IndexMemory(Store store) {
    limited = requireNonNull(store.blocks().memory());
    // Each slab is a chunk of exactly its size, which goes back when the slab is freed.
    heap =
        Heaps.create(
            HeapConfig.builder(store.heap().config().name() + "-index")
                .type("freelist")
                .chunkSize(HeldChunk.PAGE)
                .largeBlocks(HeapConfig.LargeBlocks.DIRECT)
                .purgeDelay(HeapConfig.NEVER)
                .build());
    store.annex(heap);
  }

  /** Returns the bytes by which it would like to grow. */
  long nextSlabBytes() {
    return (long) Math.clamp(places.size() / GROWTH_DIVISOR, 1, MOST_SHARDS_IN_SLAB) * Shard.BYTES;
  }

  /**
   * Returns the memory for the next shard, or null if that takes a slab and the limit has no room.
   *
   * @param mostShards for that slab to hold
   */
  @Nullable MemorySegment nextPlace(int mostShards) {
    if (shards.size() == places.size()) {
      tryToGrow(Math.min(nextSlabBytes(), (long) mostShards * Shard.BYTES));
    }
    shards.ensureCapacity(places.size());
    return shards.size() < places.size() ? places.get(shards.size()) : null;
  }

  private void tryToGrow(long bytes) {
    if (!limited.tryCharge(bytes)) {
      return;
    }
    long address = 0;
    boolean hasGrown = false;
    try {
      address = heap.tryMalloc(bytes, Alignments.GRANULE);
      if (address != 0) {
        List<MemorySegment> more =
            heap.segment(address)
                .elements(MemoryLayout.sequenceLayout(Shard.BYTES, JAVA_BYTE))
                .toList();
        Slab slab = new Slab(address, places.size());
        places.addAll(more);
        hasGrown = true;
        slabs.add(slab);
      }
    } finally {
      if (!hasGrown) {
        limited.tryCharge(-bytes);
        heap.free(address);
      }
    }
  }

  /** Takes note of the shard that has the {@link #nextPlace}. */
  void add(Shard shard) {
    shard.place = shards.size();
    shards.add(shard);
  }

  /**
   * Notes a shard before it may be merged away. If an Error cuts the merge short, the next {@link
   * #removeRetired} still frees its place.
   */
  void watch(Shard shard) {
    watched.add(shard);
  }

  /**
   * Gives the place of each shard that has been merged away to the last, and frees the slabs that
   * are empty.
   */
  void removeRetired() {
    for (Shard shard : watched) {
      while (shard.place < shards.size() && shards.get(shard.place).isRetired()) {
        moveLastTo(shard.place);
        shards.removeLast();
      }
    }
    watched.clear();
    while (slabs.getLast().firstPlace >= shards.size()) {
      List<MemorySegment> unused = places.subList(slabs.getLast().firstPlace, places.size());
      long bytes = (long) unused.size() * Shard.BYTES;
      unused.clear();
      limited.tryCharge(-bytes);
      heap.free(slabs.removeLast().address);
    }
  }

  private void moveLastTo(int place) {
    Shard last = shards.getLast();
    // If the last is retired too, its change does not run.
    Shard _ =
        last.change(
            last.first,
            _ -> {
              last.moveTo(places.get(place));
              last.place = place;
              return shards.set(place, last);
            });
  }
}
