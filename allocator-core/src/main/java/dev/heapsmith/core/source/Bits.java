package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * Reads and writes any primitive at an address, as the low bytes of a {@code long}. Slots are
 * reached through a constant segment, whose checks the compiler removes if it has a branch of its
 * own.
 */
@SuppressWarnings("MemorySegmentReferenceEquality")
public final class Bits {
  private Bits() {}

  /** Reads from memory that holds the address. {@code bytes} is the layout's size. */
  public static long get(MemorySegment memory, ValueLayout layout, int bytes, long address) {
    return memory == Posix.EVERYTHING
        ? read(Posix.EVERYTHING, layout, bytes, address)
        : read(memory, layout, bytes, address);
  }

  public static void set(
      MemorySegment memory, ValueLayout layout, int bytes, long address, long value) {
    if (memory == Posix.EVERYTHING) {
      write(Posix.EVERYTHING, layout, bytes, address, value);
    } else {
      write(memory, layout, bytes, address, value);
    }
  }

  private static long read(MemorySegment memory, ValueLayout layout, int bytes, long address) {
    long offset = offsetIn(memory, layout, bytes, address);
    long bits =
        bytes == Long.BYTES
            ? memory.get(JAVA_LONG_UNALIGNED, offset)
            : bytes == Integer.BYTES
                ? memory.get(JAVA_INT_UNALIGNED, offset)
                : bytes == Short.BYTES
                    ? memory.get(JAVA_SHORT_UNALIGNED, offset)
                    : memory.get(JAVA_BYTE, offset);
    return inOrder(layout, bytes, bits);
  }

  private static void write(
      MemorySegment memory, ValueLayout layout, int bytes, long address, long value) {
    long offset = offsetIn(memory, layout, bytes, address);
    long bits = inOrder(layout, bytes, value);
    if (bytes == Long.BYTES) {
      memory.set(JAVA_LONG_UNALIGNED, offset, bits);
    } else if (bytes == Integer.BYTES) {
      memory.set(JAVA_INT_UNALIGNED, offset, (int) bits);
    } else if (bytes == Short.BYTES) {
      memory.set(JAVA_SHORT_UNALIGNED, offset, (short) bits);
    } else {
      memory.set(JAVA_BYTE, offset, (byte) bits);
    }
  }

  private static long offsetIn(MemorySegment memory, ValueLayout layout, int bytes, long address) {
    if ((address & ((isUsual(layout, bytes) ? bytes : layout.byteAlignment()) - 1)) != 0) {
      throw new IllegalArgumentException(
          "0x%x is misaligned for the layout %s".formatted(address, layout));
    }
    return address - memory.address();
  }

  private static long inOrder(ValueLayout layout, int bytes, long bits) {
    return isUsual(layout, bytes) || layout.order() == ByteOrder.nativeOrder()
        ? bits
        : Long.reverseBytes(bits) >> (Long.SIZE - Byte.SIZE * bytes);
  }

  /** The compiler knows which object a constant layout is, but not what its fields hold. */
  private static boolean isUsual(ValueLayout layout, int bytes) {
    return layout
        == (bytes == Long.BYTES ? JAVA_LONG : bytes == Integer.BYTES ? JAVA_INT : JAVA_BYTE);
  }
}
