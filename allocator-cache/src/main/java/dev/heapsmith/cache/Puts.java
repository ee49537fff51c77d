package dev.heapsmith.cache;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds each new entry its block. A cache can always evict, so it need not try and hope:
 *
 * <ol>
 *   <li>The put evicts by the policy until the bytes fit, and asks the heap.
 *   <li>If the free bytes are too scattered, it waits until it is the only writer. It chooses a
 *       span with no pin, moves or evicts the entries there, and takes the span.
 * </ol>
 *
 * <p>Only pins can leave no such span. If they might, the span is chosen before anything is
 * evicted, so a put that is refused has cost no entry.
 */
final class Puts {
  /** Room for a small entry is cleared for many like it. */
  private static final long ROOM_FOR_SMALL = 16 * 1024;

  private final Contents contents;
  private final Store store;
  private final InnerHeap blocks;
  private final Memory memory;
  private final Writers writers;
  private final Evictor evictor;
  private final Quota quota;
  private final Moves moves;
  final Shrinker shrinker;
  final LongAdder count = new LongAdder();

  Puts(Contents contents) {
    this.contents = contents;
    store = contents.store;
    blocks = store.blocks();
    memory = requireNonNull(blocks.memory());
    writers = contents.writers;
    evictor = contents.evictor;
    quota = new Quota(contents);
    moves = new Moves(contents, writers);
    shrinker = new Shrinker(contents, writers, quota, moves);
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
    long header = Entry.headerOf(key.length, (int) value.byteSize(), deadline);
    long hash = contents.hashes.of(key);
    contents.index.shardOf(hash).prefetch(hash);
    place(
        size,
        contents.blockSizeFor(header),
        address -> contents.add(address, hash, header, key, value, deadline, load));
    if (contents.index.shardOf(hash).isCrowded()) {
      growIndex(hash);
    }
    count.increment();
    contents.removals.tell();
  }

  /** Returns the most bytes that a key and its value may have together. */
  private long largestEntry() {
    long limit = memory.config().maxSize();
    return Math.min(Entry.LONGEST_VALUE, limit - limit / 8 - 16 * 1024);
  }

  private void checkSize(long size) {
    if (size > largestEntry()) {
      throw exhausted(
          size,
          new Refusal(
              AllocationFailure.Reason.TOO_LARGE,
              Links.ALIGNMENT,
              "a key and its value may have " + largestEntry() + " bytes together"));
    }
  }

  private void place(long size, long bytes, LongConsumer add) {
    if (bytes > blocks.blockLimit()) {
      throw exhausted(
          bytes,
          new Refusal(
              AllocationFailure.Reason.TOO_LARGE,
              Links.ALIGNMENT,
              "its blocks have " + blocks.blockLimit() + " bytes"));
    }
    boolean isSure = bytes <= contents.pins.largestSureRequest(memory.capacity());
    if (isSure) {
      quota.payFor(bytes);
    }
    boolean isPlaced = (isSure || quota.room() >= bytes) && tryToPlace(bytes, add);
    if (!isPlaced
        && isSure
        && bytes <= quota.batch()
        && bytes <= contents.pins.largestSureRequest(memory.reservedBytes())) {
      // A small entry mostly fits where another has left, which costs far less than clearing.
      evictor.evict(quota.batch());
      isPlaced = tryToPlace(bytes, add);
    }
    if (!isPlaced) {
      writers.alone(
          () -> {
            // The limit may have been lowered meanwhile.
            checkSize(size);
            add.accept(clearRoomAndTake(bytes, isSure));
          });
    }
  }

  private boolean tryToPlace(long bytes, LongConsumer add) {
    return writers.together(
        () -> {
          long address = tryToTake(bytes);
          if (address != 0) {
            add.accept(address);
          }
          return address != 0;
        });
  }

  private long take(long bytes) {
    try {
      return blocks.take(bytes, Links.ALIGNMENT);
    } catch (Refusal refusal) {
      // A parent heap's handler may make room elsewhere. The cache's own returns 0.
      long address =
          refusal.reason() == AllocationFailure.Reason.SOURCE
                  && memory.family().parentHeap() != null
              ? store.withHandler(bytes, () -> blocks.take(bytes, Links.ALIGNMENT))
              : 0;
      if (address == 0) {
        throw refusal;
      }
      return address;
    }
  }

  /**
   * One round is enough, unless memory is being released meanwhile, the strategy rounds sizes, or
   * the source gives its memory to others. Further rounds only evict, from ever wider spans, so
   * they end.
   */
  private long clearRoomAndTake(long bytes, boolean hasPaid) {
    // Whoever was alone before may have made room for many.
    long address = hasPaid || quota.room() >= bytes ? tryToTake(bytes) : 0;
    // A decorator adds bytes of its own to each block.
    long needed = blocks.isBare() ? bytes : bytes + HeldChunk.PAGE;
    long wanted = Math.max(needed, Math.min(ROOM_FOR_SMALL, quota.batch()));
    try {
      for (boolean isFirst = true, mayHelp = true; address == 0 && mayHelp; ) {
        long version = memory.version();
        List<Span> spans = chooseRoom(wanted, needed);
        if (spans != null && isFirst && !hasPaid) {
          quota.payFor(bytes);
          address = tryToTake(bytes);
        }
        if (spans != null && address == 0) {
          mayHelp =
              moves.clear(spans, isFirst ? moves::moveOrEvict : moves::evict)
                  || wanted < memory.reservedBytes();
          address = tryToTake(bytes);

          wanted =
              isFirst
                  ? wanted
                  : Math.min(wanted + wanted / 2, Math.max(wanted, memory.reservedBytes()));
          isFirst = false;
        }
        mayHelp = address == 0 && ((spans != null && mayHelp) || memory.awaitChangeSince(version));
      }
      return address != 0 ? address : take(bytes);
    } catch (Refusal refusal) {
      throw exhausted(bytes, refusal);
    } finally {
      contents.pins.liftBar();
    }
  }

  private long tryToTake(long bytes) {
    try {
      return take(bytes);
    } catch (Refusal refusal) {
      return 0;
    }
  }

  private @Nullable List<Span> chooseRoom(long wanted, long needed) {
    return contents.pins.barFrom(
        pinned -> {
          List<Span> spans = blocks.roomToClear(wanted, Links.ALIGNMENT, pinned);
          return spans != null || wanted == needed
              ? spans
              : blocks.roomToClear(needed, Links.ALIGNMENT, pinned);
        });
  }

  private HeapExhaustedException exhausted(long bytes, Refusal refusal) {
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
   * Splits a crowded shard. The entries give up a chunk for that only if they then still fit.
   * Otherwise the shard fills up, and each new entry in it evicts another.
   */
  private void growIndex(long hash) {
    if (!contents.trySplit(hash, Shard::isCrowded, Integer.MAX_VALUE)
        && quota.hadRoomFor(contents.index.nextSlabBytes())) {
      writers.alone(
          () -> {
            if (contents.index.shardOf(hash).isCrowded()
                && quota.room() >= contents.index.nextSlabBytes()) {
              shrinker.freeUntil(() -> contents.trySplit(hash, _ -> true, Integer.MAX_VALUE));
            }
          });
    }
  }

  /**
   * Frees the blocks that {@link Error}s have left behind. It takes time in proportion to the heap.
   */
  void freeLeaks() {
    writers.alone(
        () -> {
          LongStream.Builder live = LongStream.builder();
          blocks
              .heap()
              .walk(
                  (address, _, used) -> {
                    if (used) {
                      live.add(address);
                    }
                  });
          live.build().forEach(moves::freeIfLeaked);
        });
  }
}
