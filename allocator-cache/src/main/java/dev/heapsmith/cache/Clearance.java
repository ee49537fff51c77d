package dev.heapsmith.cache;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.front.InnerHeap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes room for one entry where the free bytes are too scattered. It chooses a span with no pin,
 * moves or evicts the entries there, and takes the span. The caller is {@linkplain Writers#alone
 * alone}, so no other put gets the room.
 */
final class Clearance {
  /** Room for a small entry is cleared for many like it. */
  private static final long ROOM_FOR_SMALL = 16 * 1024;

  private final Contents contents;
  private final InnerHeap blocks;
  private final Memory memory;
  private final Quota quota;
  private final Moves moves;

  Clearance(Contents contents, Quota quota, Moves moves) {
    this.contents = contents;
    this.quota = quota;
    this.moves = moves;
    blocks = contents.store.blocks();
    memory = requireNonNull(blocks.memory());
  }

  /**
   * Returns a new block, or throws {@code Refusal}.
   *
   * @param isPaid whether the policy has evicted its bytes already
   */
  long take(long bytes, boolean isPaid) {
    // Whoever was alone before may have made room for many.
    long address = isPaid || quota.room() >= bytes ? moves.tryToTake(bytes) : 0;
    try {
      address = address != 0 ? address : clearAndTake(bytes, isPaid);
      return address != 0 ? address : blocks.take(bytes, Links.ALIGNMENT);
    } finally {
      contents.pins.liftBar();
    }
  }

  /** Tells whether the open pins leave a span for a block within some bytes, wherever they lie. */
  boolean isSureOfRoom(long bytes, long capacity) {
    return spanFor(bytes) <= contents.pins.largestSureRequest(capacity);
  }

  /** Returns 0, and has evicted nothing, if pins leave no span. */
  private long clearAndTake(long bytes, boolean isPaid) {
    long held = memory.reservedBytes();
    long width = Math.max(spanFor(bytes), Math.min(ROOM_FOR_SMALL, quota.batch()));
    List<Span> spans = choose(width, bytes);
    if (spans != null && !isPaid) {
      quota.payFor(bytes);
    }
    long address = moves.tryToTake(bytes);
    if (address != 0 || spans == null) {
      return address;
    }
    // A large put has freed gaps to move entries to, by evicting its own size. A small one may
    // evict the span's width for that.
    moves.moveOut(spans, bytes <= quota.batch() ? width : 0);
    address = moves.tryToTake(bytes);
    return address != 0 ? address : evictUntilTaken(bytes, width, held);
  }

  /**
   * For when one span was not enough: the strategy rounds sizes, the source has given the memory to
   * others, or a heap above its limit has released it. Each round evicts, widens the span or sees
   * the heap's size change, so the rounds end.
   */
  private long evictUntilTaken(long bytes, long firstWidth, long heldAtFirst) {
    long address = 0;
    long width = firstWidth;
    for (boolean mayHelp = true;
        address == 0
            && mayHelp
            && !isSourceKeeping(heldAtFirst - memory.reservedBytes(), bytes); ) {
      long sizeBefore = sizeWithIndex();
      List<Span> spans = choose(width, bytes);
      if (spans == null) {
        return moves.tryToTake(bytes);
      }
      mayHelp = moves.evictAll(spans) || width < memory.reservedBytes();
      width = Math.max(width, Math.min(width + width / 2, memory.reservedBytes()));
      address = moves.tryToTake(bytes);
      // Other threads may have emptied the span, and released its chunk, since it was chosen.
      mayHelp |= sizeWithIndex() != sizeBefore;
    }
    return address;
  }

  private long sizeWithIndex() {
    return blocks.heap().stats().reservedBytes();
  }

  /** Tells whether a user's source has been given back far more than it is asked for, in vain. */
  private boolean isSourceKeeping(long givenBack, long bytes) {
    return contents.store.hasUsersSource()
        && memory.capacity() - memory.reservedBytes() >= spanFor(bytes)
        && givenBack > 2 * bytes + memory.chunkSizes().usual(memory.reservedBytes());
  }

  /** A decorator adds bytes of its own to each block. */
  private long spanFor(long bytes) {
    return blocks.isBare() ? bytes : bytes + HeldChunk.PAGE;
  }

  /**
   * Returns spans of a width, or else just wide enough for a block, and keeps new pins out of them.
   * Returns null if there are none.
   */
  private @Nullable List<Span> choose(long width, long bytes) {
    List<Span> spans;
    long version;
    do {
      version = memory.version();
      spans =
          contents.pins.barFrom(
              pinned -> {
                List<Span> wide = blocks.roomToClear(width, Links.ALIGNMENT, pinned);
                return wide != null || width == spanFor(bytes)
                    ? wide
                    : blocks.roomToClear(spanFor(bytes), Links.ALIGNMENT, pinned);
              });
      // A chunk that is being released or purged cannot be chosen, so wait for that to end.
    } while (spans == null && memory.awaitChangeSince(version));
    return spans;
  }
}
