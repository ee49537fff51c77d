package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds each new entry its block:
 *
 * <ol>
 *   <li>The put evicts by the policy until the bytes fit, and asks the heap.
 *   <li>If the heap refuses, the put drops expired entries, and a small one evicts one more batch.
 *   <li>If the free bytes are too scattered, it waits until it is the only writer, and has a {@link
 *       Clearance} make room.
 * </ol>
 *
 * <p>Only pins can leave no span to clear. If they might, the span is chosen before anything is
 * evicted, so a put that is refused has cost no entry.
 */
final class Puts {
  private final Contents contents;
  private final Store store;
  private final InnerHeap blocks;
  private final Memory memory;
  private final Writers writers;

  private final Quota quota;
  private final Moves moves;
  private final Clearance clearance;
  final Shrinker shrinker;
  final LongAdder count = new LongAdder();

  Puts(Contents contents) {
    this.contents = contents;
    store = contents.store;
    blocks = store.blocks();
    memory = requireNonNull(blocks.memory());
    writers = contents.writers;

    quota = new Quota(contents);
    moves = new Moves(contents);
    clearance = new Clearance(contents, quota, moves);
    shrinker = new Shrinker(contents, quota, moves);
  }

  /** Stores a value. That of a load is dropped if a put or a remove has overtaken it. */
  void put(byte[] key, MemorySegment value, long deadline, Loads.@Nullable Load load) {
    store.checkOpen();
    checkArgument(
        key.length <= Entry.LONGEST_KEY,
        "a key of %s bytes is above the limit of %s",
        key.length,
        Entry.LONGEST_KEY);
    long size = key.length + value.byteSize();
    checkSize(size);
    long header =
        Entry.headerOf(
            key.length, (int) value.byteSize(), contents.lifetimes.deadlineAfterUse(deadline));
    long hash = contents.hashes.of(key);

    place(
        hash,
        size,
        contents.blockSizeFor(header),
        address -> contents.add(address, hash, header, key, value, deadline, load));

    count.increment();
    contents.removals.tell();
  }

  /** Returns the most bytes that a key and its value may have together. */
  static long largestEntryUnder(long limit) {
    return Math.min(Entry.LONGEST_VALUE, limit - limit / 8 - 16 * 1024);
  }

  private void checkSize(long size) {
    long largest = largestEntryUnder(memory.config().maxSize());
    if (size > largest) {
      throw tooLarge(size, "a key and its value may have " + largest + " bytes together");
    }
  }

  private HeapExhaustedException tooLarge(long bytes, String why) {
    return exhausted(bytes, new Refusal(AllocationFailure.Reason.TOO_LARGE, Links.ALIGNMENT, why));
  }

  private void place(long hash, long size, long bytes, LongConsumer add) {
    boolean isSmall = bytes <= quota.batch();
    long largestBlock =
        isSmall ? blocks.blockLimit() : Math.min(blocks.blockLimit(), memory.refreshCapacity());
    if (bytes > largestBlock) {
      checkSize(size);
      throw tooLarge(bytes, "its heap has no block above " + largestBlock + " bytes");
    }
    // Evict early only if the put is sure to succeed. Pins, or a frozen heap's small chunks, may
    // prevent that.
    boolean isSure =
        (isSmall || !memory.isFrozen()) && clearance.isSureOfRoom(bytes, memory.capacity());
    // Split first: once the put has evicted, the index could take the bytes meant for the entry.
    if (contents.index.shardOf(hash).isCrowded()
        && !contents.trySplit(hash, Shard::isCrowded, Integer.MAX_VALUE)
        && isSure) {
      makeRoomToSplit(hash);
    }
    if (isSure) {
      quota.payFor(bytes);
    }
    boolean isPlaced = (isSure || quota.room() >= bytes) && tryToPlace(bytes, add);
    while (!isPlaced && contents.expiry.dropDue(Math.max(bytes, quota.batch())) > 0) {
      isPlaced = tryToPlace(bytes, add);
    }
    if (!isPlaced && isSmall && isWorthEvicting(bytes)) {
      quota.widenMargin();
      isPlaced = tryToPlace(bytes, add);
    }
    if (!isPlaced) {
      try {
        writers.alone(
            () -> {
              // The limit may have been lowered meanwhile.
              checkSize(size);
              shrinker.finishUnpinned();
              add.accept(clearance.take(bytes, isSure));
            });
      } catch (Refusal refusal) {
        HeapFile file = store.file();
        throw exhausted(bytes, file == null ? refusal : file.source().blame(refusal));
      }
    }
  }

  /**
   * Tells whether a small put that found no place should evict a batch and try again, which costs
   * far less than clearing a span. It should not if much is free: then sizes have shifted, and only
   * moving entries can free the pages of the former sizes.
   */
  private boolean isWorthEvicting(long bytes) {
    long held = memory.reservedBytes();
    return clearance.isSureOfRoom(bytes, Math.min(held, memory.capacity()))
        && !(blocks.canClearRoom() && quota.isSparse());
  }

  private boolean tryToPlace(long bytes, LongConsumer add) {
    LongSupplier attempt =
        () ->
            writers.together(
                () -> {
                  long address = blocks.take(bytes, Links.ALIGNMENT);
                  add.accept(address);
                  return address;
                });
    try {
      return attempt.getAsLong() != 0;
    } catch (Refusal refusal) {
      // A parent heap's handler may make room elsewhere. It runs with no stripe held, so it may use
      // the cache.
      return refusal.reason() == AllocationFailure.Reason.SOURCE
          && memory.hierarchy().parentHeap() != null
          && store.withHandler(bytes, attempt) != 0;
    }
  }

  private HeapExhaustedException exhausted(long bytes, Refusal refusal) {
    // Only to count the failure in the heap's statistics.
    store.withoutHandler(
        bytes,
        () -> {
          throw refusal;
        });
    return new HeapExhaustedException(
        new AllocationFailure(store.heap(), bytes, Links.ALIGNMENT, 1, refusal.reason()),
        refusal.getMessage()
            + (store.openPins() > 0 ? "; " + store.openPins() + " pins are open" : ""),
        refusal.getCause());
  }

  /**
   * Splits a crowded shard for which the limit has no room. The entries give up a chunk, but only
   * if they fit in the others. Otherwise the shard fills up, each new entry in it evicts another,
   * and the bytes that this frees pay for a later split.
   */
  private void makeRoomToSplit(long hash) {
    // Without its expired entries, the shard may need no split.
    long _ = contents.index.locked(hash, shard -> contents.expiry.dropDue(shard));
    if (quota.hadRoomFor(contents.index.nextSlabBytes())) {
      writers.alone(
          () -> {
            if (contents.index.shardOf(hash).isCrowded()
                && quota.room() >= contents.index.nextSlabBytes()) {
              shrinker.freeUntil(() -> contents.trySplit(hash, _ -> true, Integer.MAX_VALUE));
            }
          });
    }
  }

  /** See {@link Moves#freeLeaks}. */
  void freeLeaks() {
    writers.alone(moves::freeLeaks);
  }
}
