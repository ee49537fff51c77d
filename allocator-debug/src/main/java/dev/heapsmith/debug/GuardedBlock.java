package dev.heapsmith.debug;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import com.google.common.math.LongMath;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.monitor.CallSite;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** The record of one block, which is laid out as {@link Guards} draws it. */
final class GuardedBlock {
  private static final int DUMP_BYTES = 16;

  /**
   * Where a block lies in its inner block.
   *
   * @param width of each guard
   */
  record Layout(long size, long alignment, long lead, long width) {
    long innerSize() {
      return LongMath.saturatedAdd(size, lead + width);
    }
  }

  final long serial;
  final Layout layout;
  final MemorySegment segment;
  final CallSite allocated;
  @Nullable CallSite freed;

  /** Whether its damage has been thrown once, so that {@code close} need not repeat it. */
  boolean reported;

  private final MemorySegment inner;

  GuardedBlock(long serial, MemorySegment inner, Layout layout, CallSite allocated) {
    this.serial = serial;
    this.inner = inner;
    this.layout = layout;
    this.allocated = allocated;
    segment = inner.asSlice(layout.lead, layout.size);
    inner.asSlice(layout.lead - layout.width, layout.width).fill(Guards.GUARD);
    inner.asSlice(layout.lead + layout.size, layout.width).fill(Guards.GUARD);
  }

  long address() {
    return segment.address();
  }

  long size() {
    return layout.size;
  }

  long innerAddress() {
    return inner.address();
  }

  long innerSize() {
    return inner.byteSize();
  }

  /** Returns this block's record, once its bytes lie in another inner block. */
  GuardedBlock movedTo(MemorySegment newInner) {
    return new GuardedBlock(serial, newInner, layout, allocated);
  }

  /** Returns the report of this block's first damaged byte, or null if it is whole. */
  @Nullable HeapCorruptedException damage(String heap) {
    long size = layout.size;
    // Each part is looked at only if all below it is whole.
    long offset = firstNot(Guards.GUARD, -layout.width, 0);
    if (offset == 0) {
      offset = freed == null ? size : firstNot(Guards.FREED, 0, size);
    }
    if (offset == size) {
      offset = firstNot(Guards.GUARD, size, size + layout.width);
    }
    return offset < size + layout.width ? report(heap, offset) : null;
  }

  /**
   * Returns the offset of the first byte in a range that is not the pattern, or the range's end.
   */
  private long firstNot(byte pattern, long from, long to) {
    long eightfold = (pattern & 0xFFL) * 0x0101010101010101L;
    long offset = from;
    while (offset + Long.BYTES <= to
        && inner.get(JAVA_LONG_UNALIGNED, layout.lead + offset) == eightfold) {
      offset += Long.BYTES;
    }
    while (offset < to && inner.get(JAVA_BYTE, layout.lead + offset) == pattern) {
      offset++;
    }
    return offset;
  }

  private HeapCorruptedException report(String heap, long offset) {
    String kind = freed != null ? "write after free" : offset < 0 ? "underrun" : "overrun";
    byte expected = offset >= 0 && offset < size() ? Guards.FREED : Guards.GUARD;
    long from = Math.max(-layout.width, offset - DUMP_BYTES / 2);
    long to = Math.min(size() + layout.width, from + DUMP_BYTES);
    String dump =
        HexFormat.ofDelimiter(" ")
            .formatHex(inner.asSlice(layout.lead + from, to - from).toArray(JAVA_BYTE));
    return new HeapCorruptedException(
        "%s in %s: %s is damaged at offset %s\n  %8s: %s\n  %8s  %s^^ should be %02x%s"
            .formatted(
                kind,
                heap,
                this,
                offset,
                from,
                dump,
                "",
                "   ".repeat((int) (offset - from)),
                expected,
                history()));
  }

  String history() {
    return allocated.describe("allocated") + (freed == null ? "" : freed.describe("freed"));
  }

  @Override
  public String toString() {
    return "block #%s of %s bytes at 0x%x".formatted(serial, size(), address());
  }
}
