package dev.heapsmith.core;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * One piece of memory from a source, as a {@link Placement} sees it. It starts at a multiple of 16.
 */
public abstract class Chunk {
  private final MemorySegment memory;
  private final long start;
  private final long size;
  private @Nullable Object attachment;

  /** For the heap. */
  protected Chunk(MemorySegment memory) {
    this.memory = memory;
    this.start = memory.address();
    this.size = memory.byteSize();
  }

  /** Returns the bytes. Offset 0 is address {@link #start}. */
  public final MemorySegment memory() {
    return memory;
  }

  /** Returns the first address. */
  public final long start() {
    return start;
  }

  /** Returns the address after the last. */
  public final long end() {
    return start + size;
  }

  /** Returns the length in bytes. */
  public final long size() {
    return size;
  }

  /** Tells whether an address lies inside. */
  public final boolean contains(long address) {
    return Long.compareUnsigned(address - start, size) < 0;
  }

  /** Reads four bytes at an address inside, which is faster than through {@link #memory}. */
  public abstract int getInt(long address);

  /** Writes four bytes at an address inside. */
  public abstract void setInt(long address, int value);

  /** Tells whether free memory of this chunk starts at a boundary between blocks. */
  public abstract boolean isFreeAbove(long boundary);

  /** Tells whether free memory of this chunk ends at a boundary between blocks. */
  public abstract boolean isFreeBelow(long boundary);

  /** Returns what the strategy last {@linkplain #attach attached}. */
  public final @Nullable Object attachment() {
    return attachment;
  }

  /** Keeps a strategy's records with the chunk, for as long as the heap holds it. */
  public final void attach(Object records) {
    attachment = records;
  }
}
