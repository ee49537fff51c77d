package dev.heapsmith.cli.replay;

import dev.heapsmith.debug.HeapMap;
import java.lang.foreign.MemorySegment;
import java.util.Optional;

/** What a trace is replayed on. A request that cannot be served throws. */
interface Target {
  long malloc(long size, long alignment);

  long realloc(long address, long size);

  void free(long address);

  /** Returns a block's first {@code size} bytes. */
  MemorySegment view(long address, long size);

  /** Writes a byte to a block, as the target's users would. */
  void touch(long address);

  /** Is told of each block that the checking pass gets. */
  default void noteLive(long address, long size) {}

  /** Is told of each block before the checking pass frees or reallocates it. */
  default void noteLeaving(long address, long size) {}

  /** Is told that memory has been measured, and that only time counts from here on. */
  default void beginTiming() {}

  long reservedBytes();

  long peakReservedBytes();

  default Optional<HeapMap> map() {
    return Optional.empty();
  }

  default void verify() {}
}
