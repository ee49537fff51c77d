package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.Alignments;
import java.util.List;

/**
 * {@code min-size}, or a pool's reserve: the bytes below which a heap neither releases nor purges.
 *
 * <p>A chunk counts towards the floor until it is purged or released. A large block's chunk counts
 * only if the floor is short without it, or a small floor could hold on to a huge chunk for good.
 */
final class Floor {
  private final long unit;
  private volatile long minimum;

  @GuardedBy("this")
  private long counted;

  /** Counts whole multiples of {@code unit}, as a pool can use no other bytes. */
  Floor(long unit) {
    this.unit = unit;
  }

  long minimum() {
    return minimum;
  }

  /** Returns the bytes that the heap lacks; 0 or less if none. */
  synchronized long shortfall() {
    return minimum - counted;
  }

  /** Sets the floor, and counts the ordinary chunks again that have been purged. */
  synchronized void set(long bytes, List<HeldChunk> chunks) {
    minimum = bytes;
    chunks.stream().filter(this::isOrdinary).forEach(this::add);
  }

  private boolean isOrdinary(HeldChunk chunk) {
    return !chunk.large || unit > Alignments.GRANULE;
  }

  synchronized void add(HeldChunk chunk) {
    if (chunk.inMap && chunk.bytesInFloor == 0 && (isOrdinary(chunk) || counted < minimum)) {
      chunk.bytesInFloor = chunk.size() / unit * unit;
      counted += chunk.bytesInFloor;
    }
  }

  /** Tells whether the floor holds without a chunk. */
  synchronized boolean canSpare(HeldChunk chunk) {
    return chunk.bytesInFloor == 0 || counted - chunk.bytesInFloor >= minimum;
  }

  /** Stops counting a chunk if it can be spared, or {@code regardless}. Returns whether it has. */
  synchronized boolean tryToRemove(HeldChunk chunk, boolean regardless) {
    if (!regardless && !canSpare(chunk)) {
      return false;
    }
    counted -= chunk.bytesInFloor;
    chunk.bytesInFloor = 0;
    return true;
  }
}
