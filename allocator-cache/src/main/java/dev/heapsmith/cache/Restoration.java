package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.math.RoundingMode;

/** Builds the index of a file's entries, and then gives their blocks to the heap. */
final class Restoration {
  /** So many entries are entered together, and their cache misses overlap. */
  private static final int BATCH = 32;

  /** A shard that has just split is nearly half full. */
  private static final long MOST_INDEX_PER_ENTRY = Math.ceilDiv(Shard.BYTES, Shard.CROWDED / 2);

  /** The index grows in steps of this fraction, so that it takes no more than it had. */
  private static final int STEP_DIVISOR = 1024;

  private final Contents contents;
  private final HeapFile file;
  private final long now;
  private final long[] addresses = new long[BATCH];
  private final long[] hashes = new long[BATCH];
  private int batched;
  private long entries;
  private long end;

  Restoration(Contents contents, HeapFile file) {
    this.contents = contents;
    this.file = file;
    now = contents.clock.millis();
  }

  /**
   * Enters each entry that has not expired. Of two with one key, which a kill has left, either
   * stays.
   */
  void run() {
    long limit = contents.store.heap().config().maxSize();
    file.packBelowLimit(0, (address, extent) -> keepsUnder(limit, address, extent));
    entries =
        entries > 0 || contents.evictions.sum() + contents.expiries.sum() > 0
            ? entries
            : file.census().blocks();
    splitAhead();
    file.restore(
        (address, size, _) -> {
          end = address + Records.footprint(size);
          addresses[batched] = address;
          hashes[batched++] = contents.hashes.of(contents.entryAt(address));
          if (batched == BATCH) {
            enterBatch();
          }
          return true;
        });
    enterBatch();
    // Merges the shards whose entries had expired.
    contents.index.forEachLocked(_ -> {});
    long extent = end - file.records().firstAddress();
    contents.store.restore(
        extent - requireNonNull(contents.store.blocks().memory()).capacity(), (_, _, _) -> true);
  }

  /** Nothing tells yet which entries are worth more, so those stay that lie first. */
  private boolean keepsUnder(long limit, long address, long extent) {
    boolean keeps =
        !hasExpired(address) && extent + Shard.BYTES + entries * MOST_INDEX_PER_ENTRY <= limit;
    entries += keeps ? 1 : 0;
    if (!keeps) {
      countLoss(address);
    }
    return keeps;
  }

  private boolean hasExpired(long address) {
    return contents.entryAt(address).deadline() <= now;
  }

  private void countLoss(long address) {
    (hasExpired(address) ? contents.expiries : contents.evictions).increment();
  }

  /**
   * Makes the shards that are sure to be needed while they are empty, as a split reads each key.
   */
  private void splitAhead() {
    int depth =
        LongMath.log2(Math.max(1, Math.ceilDiv(entries, Shard.SLOTS)), RoundingMode.CEILING);
    for (int level = 0, left = (1 << depth) - 1; level < depth; level++) {
      for (long part = 0; part < 1 << level; part++) {
        boolean _ = contents.trySplit(part << 1 << (Long.SIZE - 1 - level), _ -> true, left--);
      }
    }
  }

  private void enterBatch() {
    for (int i = 0; i < batched; i++) {
      contents.index.shardOf(hashes[i]).prefetch(hashes[i]);
    }
    for (int i = 0; i < batched; i++) {
      // No other thread has the cache yet, so this takes no shard's lock.
      Shard shard = contents.index.shardOf(hashes[i]);
      if (shard.isFull()) {
        boolean _ =
            contents.trySplit(
                hashes[i], _ -> true, 1 + (int) (entries / Shard.SLOTS / STEP_DIVISOR));
        shard = contents.index.shardOf(hashes[i]);
      }
      if (hasExpired(addresses[i]) || !contents.tryToRestore(shard, hashes[i], addresses[i])) {
        contents.erase(addresses[i]);
        countLoss(addresses[i]);
      }
    }
    batched = 0;
  }
}
