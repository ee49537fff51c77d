package dev.heapsmith.tests.model;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.handles.Pin;

/** What the caller believes of one block: where it is, its size, and its bytes. */
final class Block {
  final Subject owner;
  final long alignment;
  private final long stamp;

  /** An address, or a handle. */
  long id;

  long size;

  /** The open pin of a handle, or null. */
  Pin pin;

  Block(Subject owner, long id, long size, long alignment, long stamp) {
    this.owner = owner;
    this.id = id;
    this.size = size;
    this.alignment = alignment;
    this.stamp = stamp;
  }

  /** Writes a sample of the bytes, since all of a large block would take too long. */
  void write() {
    for (long offset = 0; offset < size; offset = sampleAfter(offset)) {
      owner.access().set(JAVA_BYTE, id, offset, byteAt(offset));
    }
  }

  void check() {
    checkSize(size);
    checkBytesBelow(size);
    if (pin != null) {
      try (Pin again = owner.handles.pin(id)) {
        assertEquals(pin.segment().address(), again.segment().address(), "a pinned block moved");
      }
    }
  }

  void checkSize(long expected) {
    long actual = owner.access().sizeOf(id);
    if (owner.handles != null) {
      assertEquals(expected, actual, "the size of a handle");
    } else {
      assertTrue(actual >= expected, "a block is smaller than was asked");
      assertEquals(0, id % alignment, "a block is misaligned");
    }
  }

  void checkBytesBelow(long end) {
    for (long offset = 0; offset < Math.min(size, end); offset = sampleAfter(offset)) {
      assertEquals(byteAt(offset), owner.access().get(JAVA_BYTE, id, offset), "a block changed");
    }
  }

  void checkZeroFrom(long start) {
    for (long offset = start; offset < size; offset = sampleAfter(offset)) {
      assertEquals(0, owner.access().get(JAVA_BYTE, id, offset), "a block is not zeroed");
    }
  }

  /** The samples thin out, and end with the last byte. */
  private long sampleAfter(long offset) {
    return offset == size - 1 ? size : Math.min(size - 1, 2 * offset + 1);
  }

  byte byteAt(long offset) {
    return (byte) (((stamp + offset) * 0x9E3779B97F4A7C15L) >>> 56);
  }

  @Override
  public String toString() {
    return "%d bytes at 0x%x of %s".formatted(size, id, owner);
  }
}
