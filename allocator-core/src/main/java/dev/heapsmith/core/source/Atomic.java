package dev.heapsmith.core.source;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;

/** The ordered and atomic accesses, to an {@code int} or a {@code long}. */
public enum Atomic {
  GET_ACQUIRE,
  SET_RELEASE,
  COMPARE_AND_SET,
  GET_AND_ADD;

  /** Acts on memory that holds an address. A comparison returns 1 if it has set the value. */
  public long apply(
      MemorySegment memory, ValueLayout layout, long address, long value, long expected) {
    if (layout.byteAlignment() < layout.byteSize()) {
      throw new UnsupportedOperationException(
          "an atomic access needs an aligned layout, such as JAVA_LONG, and not " + layout);
    }
    VarHandle handle = layout.varHandle();
    long at = address - memory.address();
    boolean isInt = layout instanceof ValueLayout.OfInt;
    if (this == GET_ACQUIRE) {
      return isInt ? (int) handle.getAcquire(memory, at) : (long) handle.getAcquire(memory, at);
    } else if (this == GET_AND_ADD) {
      return isInt
          ? (int) handle.getAndAdd(memory, at, (int) value)
          : (long) handle.getAndAdd(memory, at, value);
    } else if (this == COMPARE_AND_SET) {
      return (isInt
              ? handle.compareAndSet(memory, at, (int) expected, (int) value)
              : handle.compareAndSet(memory, at, expected, value))
          ? 1
          : 0;
    } else if (isInt) {
      handle.setRelease(memory, at, (int) value);
    } else {
      handle.setRelease(memory, at, value);
    }
    return 0;
  }
}
