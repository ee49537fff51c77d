package dev.heapsmith.core.block;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.chunk.Memory;
import dev.heapsmith.core.chunk.Refusal;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.NavigableSet;
import org.jspecify.annotations.Nullable;

/**
 * What a heap's front asks of the layer below it: {@link Ranges}, or the slots that are cut from
 * them. No lock is held when a method is called.
 */
public interface Blocks {
  /** Allocates once, or throws {@link Refusal}. The size may be any from 0 up. */
  long take(long size, long alignment);

  void free(long address);

  long sizeOf(long address);

  /** Returns an alignment that is at least the one which a live block asked for. */
  long alignmentOf(long address);

  /**
   * Resizes a live block with no second block to copy to. Returns where it is now, or 0 if it
   * should be copied.
   *
   * @param isLastResort whether no second block can be had, so that even a poor fit will do
   */
  long resize(long address, long size, boolean isLastResort);

  /** Like {@link #take}, for a block that has grown to this size and may well grow again. */
  long takeToGrow(long oldSize, long size, long alignment);

  /**
   * Chooses the pages and chunks near a block that {@link #takeBetter} is to empty. A round of
   * compaction decides once about each chunk.
   *
   * @param stays whether the block has just been moved, so that its page and its chunk must be kept
   */
  void planCompaction(long address, long round, boolean stays);

  /** Returns a new block to which a live one should move, or 0. */
  long takeBetter(long address);

  /** Has the free of a live block take the slow path, where the profiler and the front see it. */
  default void watch(long address) {}

  /** Returns memory that is cheap to clear for a request by evicting. Each call looks elsewhere. */
  List<Span> roomFor(long size, long alignment);

  /** Returns the live blocks that start in some spans. */
  long[] blocksIn(List<Span> spans);

  /**
   * Like {@link #roomFor}, for blocks that are to move. Returns spans by rising address, or null if
   * there are none.
   *
   * @param stuck an address in each block that cannot go
   */
  @Nullable List<Span> roomToClear(long size, long alignment, NavigableSet<Long> stuck);

  /** Keeps requests out of some spans, until {@link #lift}. */
  Fence fence(List<Span> spans);

  void lift(Fence fence);

  /** Returns a new block like a live one, in the chunks that are in use; or 0. */
  long takeElsewhere(long address);

  /**
   * Takes over a chunk of the source's in which blocks lie already.
   *
   * @param alignments the bitwise OR of the alignments that the blocks must keep
   */
  void adopt(MemorySegment chunk, List<Span> blocks, long alignments);

  /** Returns the counters of all blocks. */
  Usage usage();

  void describeFreeSpace(HeapStats.Builder stats);

  void walk(BlockVisitor visitor);

  /** Throws {@link HeapCorruptedException} unless the records agree. */
  void verify();

  /** Puts a configuration in force, here and below; or refuses it, and changes nothing. */
  void configure(HeapConfig config);

  /** Closes the {@link Memory}, at a moment when no call is changing the records. */
  void close();

  /** Returns the alignment that every block has. */
  default long naturalAlignment() {
    return Alignments.GRANULE;
  }

  /** Returns the most that one request can ever get. */
  default long blockLimit() {
    return Alignments.MAX_SIZE;
  }
}
