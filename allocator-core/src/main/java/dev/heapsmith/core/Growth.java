package dev.heapsmith.core;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapCorruptedException;
import java.util.Comparator;
import java.util.function.Predicate;

/**
 * Finds room for a request: in the attached chunks, in a spare, in a new chunk, or by reclaiming.
 */
final class Growth {
  /** Bounds the retries of a request while other threads keep changing what there is. */
  private static final int MAX_RETRIES = 32;

  private final ChunkedHeap heap;
  private final ChunkSupply supply;
  private final ChunkMap chunks;
  private final EmptyChunks empties;
  private final GrowthTurn turn = new GrowthTurn();

  Growth(ChunkedHeap heap, ChunkSupply supply, ChunkMap chunks, EmptyChunks empties) {
    this.heap = heap;
    this.supply = supply;
    this.chunks = chunks;
    this.empties = empties;
  }

  /** Allocates; a chunk made for this block alone gets {@code headroom} for it to grow into. */
  long obtain(long size, long alignment, long headroom) throws Refusal {
    long address = placeLocked(size, alignment, false);
    return address != 0 ? address : grow(size, alignment, headroom);
  }

  private long grow(long size, long alignment, long headroom) throws Refusal {
    ChunkRequest request = chunkRequest(heap.footprint(size), alignment, headroom);
    heap.shedCaches();
    for (int refusals = 0; ; ) {
      long seen = supply.version();
      try {
        return request.isShareable()
            ? placeOrAcquireInTurn(request, size, alignment)
            : placeOrAcquire(request, size, alignment);
      } catch (Refusal refusal) {
        if (refusal.reason() == AllocationFailure.Reason.TOO_LARGE) {
          throw refusal;
        }
        heap.reclaim();
        long address = placeLocked(size, alignment, true);
        if (address != 0) {
          return address;
        }
        supply.releaseSpares();
        if (++refusals == MAX_RETRIES || !supply.awaitChange(seen)) {
          throw refusal.reason() == AllocationFailure.Reason.FROZEN
              ? frozenRefusal(refusal, request)
              : refusal;
        }
      }
    }
  }

  private long placeOrAcquireInTurn(ChunkRequest request, long size, long alignment)
      throws Refusal {
    for (int round = 0; !turn.tryTake(System.nanoTime()); round++) {
      GrowthTurn.pause(round);
      long address = placeLocked(size, alignment, false);
      if (address != 0) {
        return address;
      }
    }
    try {
      return placeOrAcquire(request, size, alignment);
    } finally {
      turn.end();
    }
  }

  private long placeOrAcquire(ChunkRequest request, long size, long alignment) throws Refusal {
    long address = placeLocked(size, alignment, false);
    return address != 0 ? address : placeInNew(supply.acquire(request), size, alignment);
  }

  private ChunkRequest chunkRequest(long footprint, long alignment, long headroom) {
    long wanted = Math.max(heap.config().chunkSize(), footprint + headroom);
    return new ChunkRequest(
        footprint, wanted, heap.chunkUnit(), Math.max(alignment, Alignments.GRANULE));
  }

  private Refusal frozenRefusal(Refusal refusal, ChunkRequest request) {
    Predicate<Chunk> bigEnough = chunk -> chunk.couldHold(request.minimum(), request.alignment());
    return heap.observe(() -> chunks.all().stream().anyMatch(bigEnough))
        ? refusal
        : new Refusal(
            AllocationFailure.Reason.TOO_LARGE,
            request.alignment(),
            "it is frozen, and none of its chunks is large enough");
  }

  private long placeLocked(long size, long alignment, boolean lastResort) {
    heap.lock();
    try {
      long address = heap.place(size, alignment, lastResort);
      return address != 0 ? address : placeInSpare(size, alignment);
    } finally {
      heap.unlock();
    }
  }

  private long placeInSpare(long size, long alignment) {
    Chunk spare = supply.takeSpare(heap.footprint(size), alignment);
    if (spare == null) {
      return 0;
    }
    empties.noteRevived(spare);
    return attachAndPlace(spare, size, alignment);
  }

  private long placeInNew(Chunk chunk, long size, long alignment) {
    heap.lockEvenIfClosed();
    try {
      admit(chunk);
      long address = attachAndPlace(chunk, size, alignment);
      if (address == 0) {
        throw new HeapCorruptedException(heap + ": the strategy cannot use an empty chunk");
      }
      return address;
    } finally {
      supply.arrived();
      heap.unlock();
    }
  }

  private void admit(Chunk fresh) {
    if (heap.isClosed()) {
      empties.makeSpare(fresh);
      heap.checkOpen();
    } else if (chunks.find(fresh.start()) != null || chunks.find(fresh.end() - 1) != null) {
      supply.disown(fresh);
      throw new HeapCorruptedException(heap + ": the source gave a chunk that overlaps one in use");
    }
    heap.housekeeper.watch(fresh);
  }

  private long attachAndPlace(Chunk chunk, long size, long alignment) {
    chunks.add(chunk);
    try {
      heap.attach(chunk);
      return heap.placeIn(chunk, size, alignment);
    } finally {
      if (chunk.occupants == 0) {
        empties.retire(chunk);
      }
    }
  }

  void keepResident(long bytes) throws Refusal {
    for (long missing = markPermanent(bytes); missing > 0; ) {
      long wanted = Math.min(missing, heap.config().chunkSize());
      Chunk chunk =
          supply.acquire(
              new ChunkRequest(
                  heap.chunkUnit(),
                  wanted,
                  heap.chunkUnit(),
                  Math.max(heap.naturalAlignment(), Alignments.GRANULE)));
      chunk.permanent = true;
      heap.lockEvenIfClosed();
      try {
        admit(chunk);
        chunks.add(chunk);
        heap.attach(chunk);
        chunk.memory().fill((byte) 0);
      } finally {
        supply.arrived();
        heap.unlock();
      }
      missing -= chunk.size();
    }
  }

  private long markPermanent(long bytes) {
    heap.lock();
    try {
      empties.dismissStayingChunk();
      long missing = bytes;
      for (Chunk chunk :
          chunks.all().stream().sorted(Comparator.comparing(held -> !held.permanent)).toList()) {
        chunk.permanent = missing > 0;
        missing -= chunk.size();
        if (!chunk.permanent && chunk.occupants == 0) {
          empties.retire(chunk);
        }
      }
      return missing;
    } finally {
      heap.unlock();
    }
  }
}
