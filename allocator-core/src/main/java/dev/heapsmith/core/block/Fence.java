package dev.heapsmith.core.block;

import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Spans whose blocks are being moved out. Their gaps, and whatever is freed in them, stay hidden
 * until the fence is lifted, so that no request fills them meanwhile.
 */
public final class Fence {
  final List<Span> spans;

  /** The starts of the ranges that it hides, which are freed when it is lifted. */
  final LongStream.Builder hidden = LongStream.builder();

  /**
   * The thread whose next allocation lifts it, or null. It need not be volatile, as a thread only
   * compares it with itself.
   */
  @Nullable Thread claimant;

  /** It is made beforehand, so that a full Java heap cannot leave the fence standing. */
  Function<CheckedPlacement, Fence> lifting = _ -> this;

  Fence(List<Span> spans) {
    this.spans = spans;
  }

  public void claim() {
    claimant = Thread.currentThread();
  }
}
