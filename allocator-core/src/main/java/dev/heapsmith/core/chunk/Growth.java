package dev.heapsmith.core.chunk;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.monitor.HeapEvents;
import dev.heapsmith.core.source.AddressSpace;
import dev.heapsmith.core.source.Bulk;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Fetches chunks from the source, within the limit. No lock is held. */
final class Growth {
  private static final int SHRINK_FACTOR = 8;
  private static final long SMALLEST_STEP = 4096;

  /** Memory from the source that is no chunk of the heap's yet. Its bytes stay pending. */
  private record Advance(Acquisition acquisition, ChunkRequest request) {
    long size() {
      return acquisition.memory().byteSize();
    }
  }

  private final Memory memory;
  private final Budget budget;
  private final SourceCalls source;
  private final long unit;
  private final boolean hasSlots;
  private volatile long sourceCapacity = Alignments.MAX_SIZE;

  Growth(Memory memory, long unit, boolean hasSlots) {
    this.memory = memory;
    this.unit = unit;
    this.hasSlots = hasSlots;
    budget = memory.budget;
    source = memory.source;
  }

  long capacity() {
    return Math.min(memory.config().maxSize() - budget.charged(), sourceCapacity);
  }

  long refreshCapacity() {
    if (!memory.isFrozen()) {
      sourceCapacity = source.capacity(source.current());
    }
    return Math.min(memory.config().maxSize(), sourceCapacity);
  }

  /** Returns the chunk that the heap would like for a block. */
  ChunkRequest requestFor(long block, long alignment) {
    refreshCapacity();
    return ChunkRequest.of(memory.chunkSizes(), budget.reserved(), block, unit, alignment);
  }

  /** Returns why no chunk can be had now, or null. */
  @Nullable Refusal obstacleTo(ChunkRequest request) {
    long maxSize = memory.config().maxSize();
    if (memory.isFrozen()) {
      return memory.chunks().stream()
              .anyMatch(
                  chunk ->
                      Alignments.fits(
                          chunk.start(), chunk.end(), request.minimum(), request.alignment()))
          ? request.refused(
              AllocationFailure.Reason.FROZEN, "it is frozen at " + budget.reserved() + " bytes")
          : request.refused(
              AllocationFailure.Reason.TOO_LARGE,
              "it is frozen, and none of its chunks is large enough");
    } else if (request.minimum() > maxSize) {
      return request.refused(
          AllocationFailure.Reason.TOO_LARGE, "max-size is " + maxSize + " bytes");
    } else if (request.minimum() > sourceCapacity || request.alignment() > Alignments.MAX_SIZE) {
      return request.refused(
          AllocationFailure.Reason.TOO_LARGE,
          "the source can give " + sourceCapacity + " bytes at most");
    } else if (request.minimum() > memory.roomToGrow()) {
      return request.refused(
          AllocationFailure.Reason.LIMIT,
          (budget.reserved() + budget.charged())
              + " bytes are reserved, and max-size is "
              + maxSize);
    }
    return null;
  }

  /**
   * Returns a new idle chunk, which is the calling thread's until {@link Memory#checkIn}; or null,
   * if an obstacle has just come up. Throws {@link Refusal} if the source has none. The caller has
   * begun a call in the budget.
   */
  @Nullable HeldChunk fetch(ChunkRequest request) {
    Advance advance = advance(request, source.current(), sourceCapacity, memory.limit());
    return advance == null ? null : admit(advance);
  }

  private @Nullable Advance advance(
      ChunkRequest request, MemorySource from, long sourceCapacity, long maxSize) {
    memory.checkOpen();
    long committed = budget.committed();
    long leftAtSource = sourceCapacity - committed + budget.charged();
    long pending =
        request.cutTo(
            Math.min(
                maxSize - committed,
                leftAtSource >= request.minimum() ? leftAtSource : sourceCapacity));
    if (!budget.tryReserve(pending, maxSize)) {
      return null;
    }
    Advance advance = null;
    try {
      advance = borrow(from, request, pending);
      return advance;
    } finally {
      budget.settle(pending - (advance == null ? 0 : advance.size()), 0);
    }
  }

  // A shared source may have only a little left, so this asks for less and less.
  private @Nullable Advance borrow(MemorySource from, ChunkRequest request, long most) {
    for (long size = most;
        !memory.isFrozen();
        size = request.cutTo(size > SMALLEST_STEP ? size / SHRINK_FACTOR : 0)) {
      Acquisition acquisition =
          source.acquire(from, size, request.alignment(), useOf(request, size));
      if (acquisition != null) {
        return new Advance(acquisition, request);
      } else if (size == request.minimum()) {
        throw request.alignment() > sourceCapacity
            ? request.refused(
                AllocationFailure.Reason.TOO_LARGE,
                "the alignment is beyond the source's " + sourceCapacity + " bytes")
            : request.refused(
                AllocationFailure.Reason.SOURCE,
                "the source has no " + size + " bytes to give in one piece");
      }
    }
    return null;
  }

  /** Makes a chunk of an advance, and only now counts its bytes as reserved. */
  private HeldChunk admit(Advance advance) {
    long gained = 0;
    ChunkRequest request = advance.request;
    try {
      HeldChunk chunk =
          new HeldChunk(advance.acquisition, request.large(), request.sizedForItsBlocks());
      chunk.huge = chunk.ownMemory && useOf(request, chunk.size()).huge();
      HeapEvents.chunkAcquired(memory.config().name(), chunk.size());
      memory.admit(chunk);
      gained = chunk.size();
      return chunk;
    } catch (OutOfMemoryError e) {
      source.release(advance.acquisition);
      throw e;
    } finally {
      budget.settle(advance.size(), gained);
    }
  }

  /**
   * Fetches what a raised floor lacks, under a configuration that is not yet in force. Only when
   * the source has given it all does this run {@code accept}, and then make chunks of that memory
   * and touch them. So no other thread sees a byte of a change that is refused. It stops at the
   * limit: large blocks then take up the rest of the floor.
   */
  void fetchUpTo(HeapConfig next, MemorySource from, long alignment, Runnable accept) {
    Floor floor = memory.floor;
    long atSource = memory.isFrozen() ? sourceCapacity : source.capacity(from);
    ChunkSizes sizes =
        new ChunkSizes(next, Math.min(next.maxSize(), atSource), memory.chunkSizes().isDivisible());
    if (floor.minimum() > sizes.capacity()) {
      throw new Refusal(
          AllocationFailure.Reason.TOO_LARGE,
          alignment,
          "max-size and the source allow " + sizes.capacity() + " bytes");
    } else if (floor.shortfall() > sizes.capacity() - budget.committed()) {
      memory.reclaim(Reclaimable.Need.SHORTAGE);
      memory.releaseIdle(Long.MAX_VALUE);
    }

    List<Advance> advances = new ArrayList<>();
    budget.beginInFlight();
    try {
      for (long held = 0, missing;
          (missing = floor.shortfall() - held) > 0
              && Alignments.up(unit, Alignments.GRANULE)
                  <= sizes.capacity() - budget.committed(); ) {
        if (memory.isFrozen()) {
          throw new Refusal(AllocationFailure.Reason.FROZEN, alignment, "it is frozen");
        }
        ChunkRequest request =
            ChunkRequest.toKeep(sizes, floor.minimum(), missing, unit, alignment);
        Advance advance = advance(request, from, atSource, next.maxSize());
        if (advance != null) {
          advances.add(advance);
          held += advance.size() / unit * unit;
        }
      }
      accept.run();
      while (!advances.isEmpty()) {
        touch(admit(advances.removeFirst()));
      }
    } finally {
      try {
        advances.forEach(this::giveBack);
      } finally {
        budget.endInFlight(true);
      }
    }
  }

  private void touch(HeldChunk admitted) {
    try {
      Bulk.clear(admitted.memory(), 0, admitted.size());
    } finally {
      memory.checkIn(admitted);
    }
  }

  private void giveBack(Advance advance) {
    try {
      source.release(advance.acquisition);
      budget.settle(advance.size(), 0);
    } catch (RuntimeException stillOurs) {
      // As an idle chunk it is counted, and offered to the source again later.
      memory.checkIn(admit(advance));
    }
  }

  private AddressSpace.Use useOf(ChunkRequest request, long size) {
    return new AddressSpace.Use(
        hasSlots && (!request.large() || unit > Alignments.GRANULE),
        request.huge() && size >= AddressSpace.HUGE_PAGE);
  }
}
