package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import com.google.common.math.LongMath;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.handles.file.HeapFile;
import java.math.RoundingMode;

/** Builds the index of a file's entries, and then gives their blocks to the heap. */
final class Restoration {
  /** The index grows in steps of this fraction, so that it takes no more than it had. */
  private static final int STEP_DIVISOR = 1024;

  private final Contents contents;
  private final HeapFile file;
  private final long entries;
  private final long now;
  private final long[] addresses = new long[Prefetch.BATCH];
  private final long[] hashes = new long[Prefetch.BATCH];
  private final long[] deadlines = new long[Prefetch.BATCH];
  private int batched;

  Restoration(Contents contents, HeapFile file, long entries) {
    this.contents = contents;
    this.file = file;
    this.entries = entries;
    now = contents.lifetimes.now();
  }

  /**
   * Enters each entry that has not expired. Of two with one key, which a kill has left, either
   * stays.
   */
  void run() {
    splitAhead();
    file.restore(
        (address, _, _) -> {
          Entry entry = contents.entryAt(address);
          contents.lifetimes.shorten(entry);
          if (entry.deadline() <= now) {
            contents.expiries.increment();
            return false;
          }
          addresses[batched] = address;
          deadlines[batched] = entry.deadline();
          hashes[batched++] = contents.hashes.of(entry);
          if (batched == Prefetch.BATCH) {
            enterBatch();
          }
          return true;
        });
    enterBatch();
    contents.lifetimes.noteIn(file);
    // Merges the shards whose entries had expired.
    contents.index.forEachLocked(_ -> {});
    // Evictions spread keys unevenly over the hashes, so the even splits made ahead may have left
    // the index larger than it was. Entries would have to go to pay for that.
    Memory memory = requireNonNull(contents.store.blocks().memory());
    contents.index.packUntil(() -> file.extent() <= memory.capacity());
    contents.store.restore(file.extent() - memory.capacity(), (_, _, _) -> true);
  }

  /**
   * Makes shards while they are empty, as a split reads each key: those that are likely to be
   * needed if the limit has room for them, and else fewer.
   */
  private void splitAhead() {
    long room = contents.store.heap().config().maxSize() - file.extent();
    int likely = depthFor(Shard.CROWDED);
    boolean hasRoom = (long) Shard.BYTES << likely <= room;
    int depth = hasRoom ? likely : depthFor(Shard.SLOTS);
    for (int level = 0, left = (1 << depth) - 1; level < depth; level++) {
      for (long part = 0; part < 1 << level; part++) {
        // Two shifts, as one by 64 would shift nothing.
        long hash = part << 1 << (Long.SIZE - 1 - level);
        boolean _ = contents.trySplit(hash, _ -> true, hasRoom ? left : Math.min(left, step()));
        left--;
      }
    }
  }

  private int step() {
    return 1 + (int) (entries / Shard.SLOTS / STEP_DIVISOR);
  }

  private int depthFor(int entriesInShard) {
    return LongMath.log2(Math.max(1, Math.ceilDiv(entries, entriesInShard)), RoundingMode.CEILING);
  }

  private void enterBatch() {
    for (int i = 0; i < batched; i++) {
      contents.index.shardOf(hashes[i]).prefetch(hashes[i]);
    }
    for (int i = 0; i < batched; i++) {
      // No other thread has the cache yet, so this takes no shard's lock.
      Shard shard = contents.index.shardOf(hashes[i]);
      if (shard.isFull()) {
        boolean _ = contents.trySplit(hashes[i], _ -> true, step());
        shard = contents.index.shardOf(hashes[i]);
      }
      if (!contents.tryToRestore(shard, hashes[i], addresses[i], deadlines[i])) {
        contents.erase(addresses[i]);
        contents.evictions.increment();
      }
    }
    batched = 0;
  }
}
