package dev.heapsmith.cli.trace;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * A sequence of calls, ready to replay. Blocks are numbered densely as slots, so that a replay
 * keeps their addresses in a small array.
 */
public final class Trace {
  /** The kind of a free. An allocation's kind is the logarithm of its alignment, from 0 up. */
  public static final byte FREE = -1;

  /** The kind of a reallocation. */
  public static final byte REALLOC = -2;

  /** The slot that never holds a block, for a free of null. */
  static final int NULL_SLOT = 0;

  /**
   * What reading found out.
   *
   * @param peakOperation the index of the operation after which the most bytes are live
   * @param skippedFrees frees of blocks from before tracing began
   * @param skippedLines half lines, which a killed program leaves
   */
  public record Summary(
      int operations,
      int slots,
      long peakLiveBytes,
      int peakOperation,
      long neverFreedBlocks,
      long neverFreedBytes,
      long skippedFrees,
      long skippedLines)
      implements Serializable {}

  private final Summary summary;
  private final byte[] kinds;
  private final int[] slots;
  private final long[] sizes;

  Trace(Summary summary, byte[] kinds, int[] slots, long[] sizes) {
    this.summary = summary;
    this.kinds = kinds;
    this.slots = slots;
    this.sizes = sizes;
  }

  public Summary summary() {
    return summary;
  }

  public int operations() {
    return kinds.length;
  }

  public byte kind(int operation) {
    return kinds[operation];
  }

  public int slot(int operation) {
    return slots[operation];
  }

  public long size(int operation) {
    return sizes[operation];
  }

  /** Returns the sizes of all allocations and reallocations. */
  public LongStream requestedSizes() {
    return IntStream.range(0, operations()).filter(i -> kinds[i] != FREE).mapToLong(i -> sizes[i]);
  }

  /** Returns the largest alignment that is asked for. */
  public long largestAlignment() {
    return 1L << IntStream.range(0, operations()).map(i -> Math.max(0, kinds[i])).max().orElse(0);
  }

  /** Sends this trace to another process of the same build. */
  public void writeTo(ObjectOutputStream out) throws IOException {
    for (Object part : List.of(summary, kinds, slots, sizes)) {
      out.writeObject(part);
    }
  }

  public static Trace readFrom(ObjectInputStream in) throws IOException, ClassNotFoundException {
    return new Trace(
        (Summary) in.readObject(),
        (byte[]) in.readObject(),
        (int[]) in.readObject(),
        (long[]) in.readObject());
  }
}
