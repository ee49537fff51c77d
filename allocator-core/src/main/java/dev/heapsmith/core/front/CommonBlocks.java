package dev.heapsmith.core.front;

import com.google.common.math.LongMath;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.sync.OutOfLine;

/**
 * The blocks from which confined arenas cut their small requests. They come and go out of line, so
 * that an arena's methods stay small.
 */
final class CommonBlocks {
  static final int SIZE = 256;

  /** Left unused, so that no segment has the block's address, by which it could be freed. */
  static final int LEAD = 16;

  private final OutOfLine take;
  private final OutOfLine free;

  CommonBlocks(Front heap) {
    take = new OutOfLine(_ -> takeZeroed(heap));
    free =
        new OutOfLine(
            address -> {
              heap.freeHeld(address);
              return 0;
            });
  }

  /** Returns where a request goes in a block of which some bytes are used, or 0. */
  static int offsetFor(int used, long size, long alignment) {
    long offset = Alignments.up(used, alignment);
    return size > 0
            && size <= SIZE - offset
            && alignment <= Alignments.GRANULE
            && LongMath.isPowerOfTwo(alignment)
        ? (int) offset
        : 0;
  }

  /** Returns a zeroed block, or 0 if each request should be a block of its own. */
  long take() {
    return take.apply(0);
  }

  private static long takeZeroed(Front heap) {
    try {
      long block = heap.isBareWithAnySize() ? heap.take(SIZE, Alignments.GRANULE) : 0;
      if (block != 0) {
        heap.clear(block, 0, SIZE);
        if (heap.mayBeUnmapped()) {
          heap.hold(block);
        }
      }
      return block;
    } catch (Refusal noRoomToSpare) {
      return 0;
    }
  }

  /** Ignores 0. */
  void free(long block) {
    free.apply(block);
  }
}
