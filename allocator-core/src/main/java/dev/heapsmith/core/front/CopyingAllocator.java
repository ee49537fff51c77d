package dev.heapsmith.core.front;

import dev.heapsmith.Heap;
import java.lang.foreign.AddressLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.foreign.ValueLayout;
import java.nio.charset.Charset;
import java.util.function.Function;

/**
 * Makes the JDK's {@code allocateFrom} methods fit for a heap. As they come, they would leak the
 * block if the copy threw, and would write to a null one. Those for arrays call the last one here.
 */
interface CopyingAllocator extends Heap {
  /** Like {@link #allocate}, but throws where the handler says {@code RETURN_NULL}. */
  MemorySegment allocateOrThrow(long size, long alignment);

  @Override
  default MemorySegment allocateFrom(String text, Charset charset) {
    return orUndo(once -> once.allocateFrom(text, charset));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfByte layout, byte value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfChar layout, char value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfShort layout, short value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfInt layout, int value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfFloat layout, float value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfLong layout, long value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(ValueLayout.OfDouble layout, double value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(AddressLayout layout, MemorySegment value) {
    return orUndo(once -> once.allocateFrom(layout, value));
  }

  @Override
  default MemorySegment allocateFrom(
      ValueLayout layout, MemorySegment source, ValueLayout sourceLayout, long offset, long count) {
    return orUndo(once -> once.allocateFrom(layout, source, sourceLayout, offset, count));
  }

  private MemorySegment orUndo(Function<SegmentAllocator, MemorySegment> allocateAndCopy) {
    MemorySegment[] block = {MemorySegment.NULL};
    try {
      return allocateAndCopy.apply(
          (size, alignment) -> block[0] = allocateOrThrow(size, alignment));
    } catch (RuntimeException | Error e) {
      free(block[0].address());
      throw e;
    }
  }
}
