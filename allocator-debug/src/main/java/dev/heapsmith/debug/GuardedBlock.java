package dev.heapsmith.debug;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.core.monitor.CallSite;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** The record of one block, which is laid out as {@link Guards} draws it. */
final class GuardedBlock {
  private static final int DUMP_BYTES = 16;

  final long serial;
  final long size;
  final long alignment;
  final CallSite allocated;
  @Nullable CallSite freed;

  /** Whether its damage has been thrown once, so that {@code close} need not repeat it. */
  boolean reported;

  private final MemorySegment inner;
  private final MemorySegment segment;
  private final long lead;
  private final long width;

  GuardedBlock(
      long serial,
      MemorySegment inner,
      long lead,
      long width,
      long size,
      long alignment,
      CallSite allocated) {
    this.serial = serial;
    this.inner = inner;
    this.lead = lead;
    this.width = width;
    this.size = size;
    this.alignment = alignment;
    this.allocated = allocated;
    segment = inner.asSlice(lead, size);
    inner.asSlice(lead - width, width).fill(Guards.GUARD);
    inner.asSlice(lead + size, width).fill(Guards.GUARD);
  }

  long address() {
    return inner.address() + lead;
  }

  long innerAddress() {
    return inner.address();
  }

  long innerSize() {
    return inner.byteSize();
  }

  long lead() {
    return lead;
  }

  long width() {
    return width;
  }

  MemorySegment segment() {
    return segment;
  }

  /** Returns this block's record, once its bytes lie in another inner block. */
  GuardedBlock movedTo(MemorySegment newInner) {
    return new GuardedBlock(serial, newInner, lead, width, size, alignment, allocated);
  }

  /** Returns the report of this block's first damaged byte, or null if it is whole. */
  @Nullable HeapCorruptedException damage(String heap) {
    long offset = firstNot(Guards.GUARD, -width, 0);
    if (offset < 0) {
      return report(heap, freed == null ? "underrun" : "write after free", offset, Guards.GUARD);
    }
    offset = freed == null ? size : firstNot(Guards.FREED, 0, size);
    if (offset < size) {
      return report(heap, "write after free", offset, Guards.FREED);
    }
    offset = firstNot(Guards.GUARD, size, size + width);
    return offset < size + width
        ? report(heap, freed == null ? "overrun" : "write after free", offset, Guards.GUARD)
        : null;
  }

  /**
   * Returns the offset of the first byte in a range that is not the pattern, or the range's end.
   */
  private long firstNot(byte pattern, long from, long to) {
    long eightfold = (pattern & 0xFFL) * 0x0101010101010101L;
    long offset = from;
    while (offset + Long.BYTES <= to
        && inner.get(JAVA_LONG_UNALIGNED, lead + offset) == eightfold) {
      offset += Long.BYTES;
    }
    while (offset < to && inner.get(JAVA_BYTE, lead + offset) == pattern) {
      offset++;
    }
    return offset;
  }

  private HeapCorruptedException report(String heap, String kind, long offset, byte expected) {
    long from = Math.max(-width, offset - DUMP_BYTES / 2);
    long to = Math.min(size + width, from + DUMP_BYTES);
    String dump =
        HexFormat.ofDelimiter(" ")
            .formatHex(inner.asSlice(lead + from, to - from).toArray(JAVA_BYTE));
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
    return "block #%s of %s bytes at 0x%x".formatted(serial, size, address());
  }
}
