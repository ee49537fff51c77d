package dev.heapsmith.core;

import org.jspecify.annotations.Nullable;

/** What becomes of a chunk whose last block is freed. The heap's lock guards it. */
final class EmptyChunks {
  /** A chunk that came back from the spares this often stays attached while it is empty. */
  private static final int REVIVALS_TO_STAY = 16;

  private final ChunkedHeap heap;
  private final ChunkSupply supply;
  private final ChunkMap chunks;
  private @Nullable Chunk staying;

  EmptyChunks(ChunkedHeap heap, ChunkSupply supply, ChunkMap chunks) {
    this.heap = heap;
    this.supply = supply;
    this.chunks = chunks;
  }

  void noteRevived(Chunk spare) {
    spare.revivals = Math.min(spare.revivals + 1, REVIVALS_TO_STAY);
  }

  // A loop that frees a chunk's only block and allocates again should not pay for detaching.
  void noteEmptied(Chunk chunk) {
    if (chunk == staying || chunk.permanent) {
      return;
    }
    if (chunk.revivals == REVIVALS_TO_STAY
        && chunk.size() <= Math.max(heap.config().chunkSize(), heap.chunkUnit())
        && !supply.isUnwanted(chunk)) {
      dismissStayingChunk();
      staying = chunk;
    } else {
      retire(chunk);
    }
  }

  void dismissStayingChunk() {
    Chunk chunk = staying;
    staying = null;
    if (chunk != null && chunk.occupants == 0 && !chunk.permanent) {
      retire(chunk);
    }
  }

  void dismissStayingChunkIfOverdue() {
    if (staying != null && heap.isOverdue(staying.lastFreeTick)) {
      dismissStayingChunk();
    }
  }

  void retire(Chunk chunk) {
    try {
      heap.detach(chunk);
    } finally {
      chunks.remove(chunk);
      makeSpare(chunk);
    }
  }

  void makeSpare(Chunk chunk) {
    if (supply.putSpare(chunk)) {
      heap.deferWork();
    }
  }
}
