package dev.heapsmith.core;

import dev.heapsmith.MemorySource;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One piece of memory from a source. It starts at a multiple of 16. */
public final class Chunk {
  private final MemorySegment memory;
  private final long start;
  private final long size;

  /** What the source gave, and is to get back. */
  final MemorySegment original;

  final MemorySource source;
  final BlockLedger ledger;

  // Guarded by the heap's lock while the chunk is attached, and by the supply while it is spare.
  long occupants;
  long lastFreeTick;
  boolean hasFreshHoles;
  boolean permanent;
  int revivals;
  int failedReleases;
  private @Nullable Object attachment;

  /** Arenas and purges that need the memory to stay. Guarded by the supply. */
  int pins;

  Chunk(MemorySource source, MemorySegment original, long size) {
    this.source = source;
    this.original = original;
    this.memory = original.asSlice(0, size);
    this.start = original.address();
    this.size = size;
    this.ledger = new BlockLedger(start, size);
  }

  /** Returns the bytes. Offset 0 is address {@link #start}. */
  public MemorySegment memory() {
    return memory;
  }

  /** Returns the first address. */
  public long start() {
    return start;
  }

  /** Returns the address after the last. */
  public long end() {
    return start + size;
  }

  /** Returns the length in bytes. */
  public long size() {
    return size;
  }

  /** Tells whether an address lies inside. */
  public boolean contains(long address) {
    return Long.compareUnsigned(address - start, size) < 0;
  }

  /** Tells whether free memory of this chunk starts at a boundary between blocks. */
  public boolean isFreeAbove(long boundary) {
    return boundary < end() && !ledger.startsAt(boundary);
  }

  /** Tells whether free memory of this chunk ends at a boundary between blocks. */
  public boolean isFreeBelow(long boundary) {
    return boundary > start && !ledger.endsAt(boundary);
  }

  /** Returns what the strategy last {@linkplain #attach attached}. */
  public @Nullable Object attachment() {
    return attachment;
  }

  /** Keeps a strategy's records with the chunk, for as long as the heap holds it. */
  public void attach(Object records) {
    attachment = records;
  }

  MemorySegment slice(long address, long length) {
    return memory.asSlice(address - start, length);
  }

  boolean couldHold(long length, long alignment) {
    return Alignments.fits(start, end(), length, alignment);
  }
}
