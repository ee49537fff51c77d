package dev.heapsmith.core.block;

import java.util.List;
import java.util.stream.LongStream;

/**
 * Spans whose blocks are being moved out. Their gaps, and whatever is freed in them, stay hidden
 * until the fence is lifted, so that no request fills them meanwhile.
 */
public final class Fence {
  final List<Span> spans;
  final LongStream.Builder hidden = LongStream.builder();

  Fence(List<Span> spans) {
    this.spans = spans;
  }

  public List<Span> spans() {
    return spans;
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
