package dev.heapsmith.core.front;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Fence;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.sync.Headroom;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.stream.LongStream;

/** Memory that is being cleared for one request. No other gets it until it is closed. */
public final class FencedSpans implements AutoCloseable {
  private final BlockHeap base;
  private final Fence fence;
  private final long[] inTheWay;
  private int gone;

  FencedSpans(Front heap, List<Span> spans) {
    Headroom.ensure();
    base = requireNonNull(heap.base);
    fence = base.blocks.fence(spans);
    try {
      inTheWay = heap.blocksIn(spans);
    } catch (OutOfMemoryError e) {
      base.blocks.lift(fence);
      throw e;
    }
  }

  /** Returns the blocks that lay in it when it was fenced. */
  public LongStream blocks() {
    return Arrays.stream(inTheWay);
  }

  /**
   * Gives a function each block that is still in the way, until it returns false to say that one
   * has not gone. Returns that block, or 0.
   */
  public long clear(LongPredicate moveOut) {
    while (gone < inTheWay.length && moveOut.test(inTheWay[gone])) {
      gone++;
    }
    return gone < inTheWay.length ? inTheWay[gone] : 0;
  }

  /**
   * Has the calling thread's next allocation of a range lift the fence, so that no other thread
   * gets the room first. Until {@link #close}, new and idle chunks are kept for this thread too.
   */
  public void claim() {
    fence.claim();
    base.memory.setClaimed(true);
  }

  @Override
  public void close() {
    base.memory.setClaimed(false);
    if (!base.isClosed()) {
      base.blocks.lift(fence);
    }
  }
}
