package dev.heapsmith.core.front;

import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.block.Fence;
import dev.heapsmith.core.sync.Headroom;
import java.util.Set;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/** Memory that is being cleared for one request. No other gets it until it is closed. */
public final class Room implements AutoCloseable {
  private final Blocks blocks;
  private final Fence fence;
  private long @Nullable [] inTheWay;
  private int gone;

  Room(Blocks blocks, long size, long alignment, Set<Long> stuck) {
    Headroom.ensure();
    this.blocks = blocks;
    fence = blocks.fence(size, alignment, stuck);
  }

  /**
   * Gives a function each block that is still in the way, until it returns false to say that one
   * has not gone. Returns that block, or 0.
   */
  public long clear(LongPredicate moveOut) {
    long[] all = inTheWay != null ? inTheWay : fence.ranges();
    inTheWay = all;
    while (gone < all.length && moveOut.test(all[gone])) {
      gone++;
    }
    return gone < all.length ? all[gone] : 0;
  }

  /** Has the calling thread's next range taken from here, before another thread can get at it. */
  public void claim() {
    fence.claim();
  }

  @Override
  public void close() {
    blocks.lift(fence);
  }
}
