package dev.heapsmith.core.front;

import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapProfile;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.block.Blocks;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Refusal;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * What lies behind a {@link Front}: chunks, or another heap. Methods that {@link Heap} has mean the
 * same, with checked arguments.
 */
public interface Store {
  /** Allocates once, or throws {@link Refusal}. */
  long take(long size, long alignment);

  /** Reallocates once, or throws {@link Refusal}. */
  long resize(long address, long size);

  void free(long address);

  long sizeOf(long address);

  /** Returns memory that holds a live block, in the scope that guards it. */
  MemorySegment memoryAround(long address);

  /** Zeroes part of a block that no other thread has yet. */
  void clear(long address, long offset, long size);

  /** Has a live block's free or reallocation go through the front's checks. */
  default void keepOffFastPaths(long address) {}

  long relocate(long address);

  void replanCompaction();

  /** See {@link Blocks#roomFor}. */
  long[] roomFor(long size, long alignment);

  long naturalAlignment();

  long blockLimit();

  /** Tells whether an arena may serve several requests from one block. */
  default boolean mayShareBlocks() {
    return false;
  }

  /** Returns a number that changes with each free, here or in a heap that shares our source. */
  long freeCount();

  /** Puts a checked configuration in force. If this throws, it is called with the old one. */
  void configure(HeapConfig config);

  /** Throws {@link IllegalStateException} if the heap is closed, or the caller is its visitor. */
  void checkCallable();

  /** Returns the chunks under all decorators, or null if that heap was not built on core. */
  @Nullable Chunks chunks();

  /** Keeps the heap open for an arena, and returns what ends that. */
  Runnable lease(boolean shared);

  void setFrozen(boolean frozen);

  boolean isFrozen();

  long trim();

  HeapStats.Builder stats();

  HeapProfile profile();

  void walk(BlockVisitor visitor);

  void verify();

  void close();
}
