package dev.heapsmith.cache;

import com.google.common.math.LongMath;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * Builds the index of a file's entries. It counts their hashes first, so that no shard need split,
 * which would read each of its keys again.
 */
final class Restoration {
  /** So many entries are entered together, and their cache misses overlap. */
  private static final int BATCH = 32;

  /** A shard that has split is nearly half full. */
  private static final long MOST_INDEX_PER_ENTRY =
      Math.ceilDiv(Shard.BYTES, Shard.MOST_ENTRIES / 2);

  private final Store store;
  private final HeapFile file;
  private final KeyHash hashes;

  /** By the top bits of a hash, of which there are more than any shard will have. */
  private final int[] counts;

  private final long[] addresses = new long[BATCH];
  private final long[] batchHashes = new long[BATCH];
  private int batched;

  private long kept;
  private long dropped;

  /** Gives the store the file's blocks, before anything is allocated. */
  Restoration(Store store, HeapFile file, KeyHash hashes) {
    if (store.blocks().blockLimit() < Shard.BYTES) {
      throw Contents.noRoomForIndex(store);
    }
    this.store = store;
    this.file = file;
    this.hashes = hashes;
    counts = new int[(int) LongMath.ceilingPowerOfTwo(1 + file.blocks() / (Shard.SLOTS / 4))];
    file.packBelowLimit(Shard.BYTES, this::hasRoomFor);
    store.restore(
        firstShard() != 0 ? Shard.BYTES : 0,
        (file.blocks() - dropped) * MOST_INDEX_PER_ENTRY,
        (address, _, _) -> {
          counts[Index.placeOf(hashAt(address), counts.length)]++;
          return true;
        });
  }

  /**
   * Nothing tells yet which entries are worth more. So under a limit that cannot hold them all,
   * those stay that lie first.
   */
  private boolean hasRoomFor(long extent) {
    boolean fits = extent + (kept + 1) * MOST_INDEX_PER_ENTRY <= store.heap().config().maxSize();
    kept += fits ? 1 : 0;
    dropped += fits ? 0 : 1;
    return fits;
  }

  /**
   * Returns the block for the index's first shard, at the start of the file; or 0 if an entry lies
   * there.
   */
  long firstShard() {
    return file.clearance() >= Shard.BYTES ? file.records().firstAddress() : 0;
  }

  private long hashAt(long address) {
    MemorySegment memory = store.around(address);
    return hashes.of(Entry.at(memory, address - memory.address() + Records.NAME));
  }

  /**
   * Enters each entry that has not expired. Of two with one key, which a kill has left, either
   * stays.
   */
  void into(Contents contents) {
    contents.index.isRestoring = true;
    contents.evictions.add(dropped);

    splitAhead(contents, 0, counts.length);
    long now = contents.clock.millis();
    file.restore(
        (address, _, _) -> {
          addresses[batched] = address;
          batchHashes[batched++] = hashAt(address);
          if (batched == BATCH) {
            enterBatch(contents, now);
          }
          return true;
        });
    enterBatch(contents, now);
    contents.index.isRestoring = false;
    // Merges the shards whose entries had expired.
    contents.index.forEachLocked(_ -> {});
  }

  /** Splits the empty shard of some of the counts, for as long as they would overfill it. */
  private void splitAhead(Contents contents, int from, int to) {
    long block =
        to - from > 1 && Arrays.stream(counts, from, to).asLongStream().sum() > Shard.MOST_ENTRIES
            ? contents.compactor.tryTake(Shard.BYTES, Shard.BYTES, Links.ALIGNMENT)
            : 0;
    if (block != 0) {
      long hash = (long) from << (Long.SIZE - Integer.numberOfTrailingZeros(counts.length));
      contents.index.split(contents.index.shardOf(hash), block, this::hashAt);
      splitAhead(contents, from, (from + to) / 2);
      splitAhead(contents, (from + to) / 2, to);
    }
  }

  private void enterBatch(Contents contents, long now) {
    for (int i = 0; i < batched; i++) {
      contents.index.shardOf(batchHashes[i]).prefetch(batchHashes[i]);
    }
    for (int i = 0; i < batched; i++) {
      Entry entry = contents.entryAt(addresses[i]);
      long hash = batchHashes[i];
      byte[] key = entry.copyOfKey();
      boolean hasExpired = entry.deadline() <= now;
      // No other thread has the cache yet. A shard is full only if there was no room to split it.
      if (hasExpired
          || !contents.tryToLink(
              contents.index.shardOf(hash), hash, key, addresses[i], entry.deadline(), null)) {
        contents.erase(addresses[i]);
        store.free(addresses[i]);
        (hasExpired ? contents.expiries : contents.evictions).increment();
      }
    }
    batched = 0;
  }
}
