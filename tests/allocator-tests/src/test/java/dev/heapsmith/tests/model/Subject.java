package dev.heapsmith.tests.model;

import dev.heapsmith.BlockAccess;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.handles.Handles;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/** A heap under test, with or without handles, and what its caller believes of it. */
final class Subject {
  final String name;

  /** The heap that this one draws on, or null. */
  final Subject parent;

  /** Shared by a heap and all that are nested in it. */
  final Hierarchy hierarchy;

  /** The live blocks, but for those that a call under way is changing. */
  final List<Block> blocks = new ArrayList<>();

  Heap heap;

  /** Null for a heap that is used by address. */
  Handles handles;

  /** A pool's block size. */
  long largestBlock = Long.MAX_VALUE;

  /** The bytes that the source has lent, where that is known. */
  LongSupplier borrowed = () -> 0;

  /** Segments of blocks that were live when the heap closed. */
  List<MemorySegment> staleSegments = List.of();

  /** Blocks that stay live, and whose addresses the model has not kept. */
  int unbookedBlocks;

  boolean hasUsersSource;
  boolean hasHadChildren;
  boolean closed;
  boolean isReconfiguring;

  /** The step in which the heap was frozen, or {@code MAX_VALUE} if it is not. */
  int frozenInStep = Integer.MAX_VALUE;

  /** The state that decides whether a call on one heap can be held up by a call on another. */
  static final class Hierarchy {
    int operationsUnderWay;
    int sourceCallsHeldUp;
    int acquisitionsHeldUp;

    /** An {@code Error} has cut a call short, whose block may stay allocated. */
    boolean mayHaveLeaked;

    /** A call has really run out of stack or Java heap, perhaps inside a source. */
    boolean wasStarved;
  }

  Subject(String name, Subject parent) {
    this.name = name;
    this.parent = parent;
    hierarchy = parent == null ? new Hierarchy() : parent.hierarchy;
  }

  boolean isPool() {
    return largestBlock != Long.MAX_VALUE;
  }

  BlockAccess access() {
    return handles != null ? handles : heap;
  }

  /** Returns false once this heap, or one that it draws on, has closed. */
  boolean isUsable() {
    return !closed && (parent == null || parent.isUsable());
  }

  /**
   * Returns false for a nested heap whose memory has the scope of a user's source. {@code
   * NeighboursTest} has that case.
   */
  boolean endsItsSegments() {
    Subject root = this;
    while (root.parent != null) {
      root = root.parent;
    }
    return root == this || !root.hasUsersSource;
  }

  /** Allocates, and returns 0 if the heap refuses. */
  long tryMalloc(long size) {
    try {
      return handles != null ? handles.malloc(size) : heap.tryMalloc(size, 1);
    } catch (HeapExhaustedException refused) {
      return 0;
    }
  }

  void free(long id) {
    if (handles != null) {
      handles.free(id);
    } else {
      heap.free(id);
    }
  }

  /** Returns more than a block can cost, with rounding, guards and the header of a chunk. */
  long footprintOf(long size) {
    long block = isPool() ? largestBlock : size;
    return Math.max(block, heap.config().minAllocSize()) * 5 / 4 + 16 * 1024;
  }

  /**
   * Tells whether no limit and no freeze keeps the heap from growing by a block. During a change
   * that is unknown, as a decorator shows a new limit only once the heap inside it has taken it.
   */
  boolean canGrowBy(long size) {
    long footprint = footprintOf(size);
    return !heap.isFrozen()
        && !isReconfiguring
        && heap.config().maxSize() - heap.stats().reservedBytes() >= footprint
        && (parent == null || parent.canGrowBy(footprint));
  }

  @Override
  public String toString() {
    return name;
  }
}
