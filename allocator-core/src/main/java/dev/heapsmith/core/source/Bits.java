package dev.heapsmith.core.source;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Reads and writes any primitive as the bits of a {@code long}. Where the caller's layout has a
 * known type, the compiler keeps only that type's line.
 */
public final class Bits {
  private Bits() {}

  public static long get(MemorySegment memory, ValueLayout layout, long offset) {
    if (layout instanceof ValueLayout.OfLong as) {
      return memory.get(as, offset);
    } else if (layout instanceof ValueLayout.OfInt as) {
      return memory.get(as, offset);
    } else if (layout instanceof ValueLayout.OfByte as) {
      return memory.get(as, offset);
    } else if (layout instanceof ValueLayout.OfShort as) {
      return memory.get(as, offset);
    } else if (layout instanceof ValueLayout.OfChar as) {
      return memory.get(as, offset);
    } else if (layout instanceof ValueLayout.OfFloat as) {
      return Float.floatToRawIntBits(memory.get(as, offset));
    } else if (layout instanceof ValueLayout.OfDouble as) {
      return Double.doubleToRawLongBits(memory.get(as, offset));
    }
    return memory.get((ValueLayout.OfBoolean) layout, offset) ? 1 : 0;
  }

  public static void set(MemorySegment memory, ValueLayout layout, long offset, long bits) {
    if (layout instanceof ValueLayout.OfLong as) {
      memory.set(as, offset, bits);
    } else if (layout instanceof ValueLayout.OfInt as) {
      memory.set(as, offset, (int) bits);
    } else if (layout instanceof ValueLayout.OfByte as) {
      memory.set(as, offset, (byte) bits);
    } else if (layout instanceof ValueLayout.OfShort as) {
      memory.set(as, offset, (short) bits);
    } else if (layout instanceof ValueLayout.OfChar as) {
      memory.set(as, offset, (char) bits);
    } else if (layout instanceof ValueLayout.OfFloat as) {
      memory.set(as, offset, Float.intBitsToFloat((int) bits));
    } else if (layout instanceof ValueLayout.OfDouble as) {
      memory.set(as, offset, Double.longBitsToDouble(bits));
    } else {
      memory.set((ValueLayout.OfBoolean) layout, offset, bits != 0);
    }
  }
}
