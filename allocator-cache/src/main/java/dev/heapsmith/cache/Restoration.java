package dev.heapsmith.cache;

import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Packing;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;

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
  private final long now;

  private final HashCounts counts;

  private final long[] addresses = new long[BATCH];
  private final long[] batchHashes = new long[BATCH];
  private int batched;

  // Entries that have been dropped before the cache has its counters.
  private long evicted;
  private long expired;

  /** Gives the store the file's blocks, before anything is allocated. */
  Restoration(Store store, HeapFile file, KeyHash hashes, long now) {
    if (store.blocks().blockLimit() < Shard.BYTES) {
      throw Contents.noRoomForIndex(store);
    }
    this.store = store;
    this.file = file;
    this.hashes = hashes;
    this.now = now;
    long entries = file.census().blocks();
    file.packBelowLimit(Shard.BYTES, new WithRoomForIndex(entries));
    counts = new HashCounts(entries);
    store.restore(
        Shard.BYTES,
        firstShard() != 0,
        Shard.BYTES + (entries - evicted - expired) * MOST_INDEX_PER_ENTRY,
        (address, _, _) -> {
          counts.add(hashAt(address));
          return true;
        });
  }

  /**
   * Nothing tells yet which entries are worth more. So under a limit that cannot hold them all with
   * their shards, those stay that lie first.
   */
  private final class WithRoomForIndex implements Packing.Filter {
    private final HashCounts kept;

    /** The limit, less the shards that are to lie above the entries: all, or all but the first. */
    private long room = store.heap().config().maxSize() - (firstShard() != 0 ? 0 : Shard.BYTES);

    WithRoomForIndex(long entries) {
      kept = new HashCounts(entries);
    }

    @Override
    public boolean keeps(long address, long extent) {
      if (entryAt(address).deadline() <= now) {
        expired++;
        return false;
      }
      long hash = hashAt(address);
      long forShards = (long) kept.splitsFor(hash) * Shard.BYTES;
      if (extent + forShards > room) {
        evicted++;
        return false;
      }
      kept.add(hash);
      room -= forShards;
      return true;
    }
  }

  /**
   * Returns the block for the index's first shard, at the start of the file; or 0 if an entry lies
   * there.
   */
  long firstShard() {
    return file.census().clearance() >= Shard.BYTES ? file.records().firstAddress() : 0;
  }

  private Entry entryAt(long address) {
    MemorySegment memory = store.around(address);
    return Entry.at(memory, address - memory.address() + Records.NAME);
  }

  private long hashAt(long address) {
    return hashes.of(entryAt(address));
  }

  /**
   * Enters each entry that has not expired. Of two with one key, which a kill has left, either
   * stays.
   */
  void into(Contents contents) {
    contents.index.isRestoring = true;
    contents.evictions.add(evicted);
    contents.expiries.add(expired);

    splitAhead(contents, HashCounts.ALL);

    file.restore(
        (address, _, _) -> {
          addresses[batched] = address;
          batchHashes[batched++] = hashAt(address);
          if (batched == BATCH) {
            enterBatch(contents);
          }
          return true;
        });
    enterBatch(contents);
    contents.index.isRestoring = false;
    // Merges the shards whose entries had expired.
    contents.index.forEachLocked(_ -> {});
  }

  /**
   * Splits the empty shard of a node of the counts, and then its halves, as far as they need it.
   */
  private void splitAhead(Contents contents, int node) {
    long block =
        counts.mustSplit(node)
            ? contents.compactor.tryTake(Shard.BYTES, Shard.BYTES, Links.ALIGNMENT)
            : 0;
    if (block != 0) {
      contents.index.split(
          contents.index.shardOf(HashCounts.firstHashOf(node)), block, this::hashAt);
      splitAhead(contents, 2 * node);
      splitAhead(contents, 2 * node + 1);
    }
  }

  private void enterBatch(Contents contents) {
    for (int i = 0; i < batched; i++) {
      contents.index.shardOf(batchHashes[i]).prefetch(batchHashes[i]);
    }
    for (int i = 0; i < batched; i++) {
      Entry entry = entryAt(addresses[i]);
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
