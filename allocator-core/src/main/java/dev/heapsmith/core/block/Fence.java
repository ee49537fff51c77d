package dev.heapsmith.core.block;

import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Spans whose blocks are being moved out. Their gaps, and whatever is freed in them, stay hidden
 * until the fence is lifted, so that no request fills them meanwhile.
 */
public final class Fence {
  final List<Span> spans;
  final LongStream.Builder inTheWay = LongStream.builder();
  final LongStream.Builder hidden = LongStream.builder();

  /**
   * The thread whose next range lifts it, or null. Any other that reads this is not that thread.
   */
  @Nullable Thread claimant;

  Fence(List<Span> spans) {
    this.spans = spans;
  }

  /** Returns, once, the ranges that lay there when it was put up. */
  public long[] ranges() {
    return inTheWay.build().toArray();
  }

  public void claim() {
    claimant = Thread.currentThread();
  }

  boolean contains(long address) {
    for (Span span : spans) {
      if (span.contains(address)) {
        return true;
      }
    }
    return false;
  }
}
