package dev.heapsmith.core.source;

import dev.heapsmith.MemorySource;

/** A source that a heap should use with its own {@link AddressSpace} in place of the system's. */
public interface SystemBacked extends MemorySource {
  /** Returns this source as one heap sees it. */
  MemorySource over(MemorySource addressSpace);

  /** Returns any source as one heap sees it. */
  static MemorySource over(MemorySource source, MemorySource addressSpace) {
    return source instanceof SystemBacked backed ? backed.over(addressSpace) : source;
  }
}
