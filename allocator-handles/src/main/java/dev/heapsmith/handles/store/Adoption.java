package dev.heapsmith.handles.store;

import static java.util.Objects.requireNonNull;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.chunk.ChunkSizes;
import dev.heapsmith.core.chunk.HeldChunk;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.util.ArrayList;
import java.util.List;

/** Cuts a file into chunks for a heap to take over, as its blocks come by rising address. */
final class Adoption {
  private final HeapFile file;
  private final InnerHeap heap;
  private final ChunkSizes sizes;

  /**
   * The bytes of gaps that the chunks must still leave out for the heap to fit its limit. While
   * there are any, each gap of a page or more ends a chunk.
   */
  private long excess;

  // The chunk that is being put together.
  private final List<Span> blocks = new ArrayList<>();
  private long start;
  private long alignments;

  Adoption(HeapFile file, InnerHeap heap, long excess) {
    this.file = file;
    this.heap = heap;
    this.excess = excess;
    sizes = requireNonNull(heap.memory()).chunkSizes();
    start = file.records().firstAddress();
  }

  void add(long address, long size) {
    long end = address + Records.footprint(size);
    long gap = address - usedEnd();
    // Chunks grow as they do in any heap, so that a lower limit finds small ones.
    long chunkSize = sizes.usual(start - file.records().firstAddress());
    boolean needsOwnChunk = end - address > sizes.largest();
    // A wide gap stays with the source. A narrower one becomes free memory of a chunk.
    if (needsOwnChunk || gap >= (excess > 0 ? HeldChunk.PAGE : chunkSize)) {
      finish();
      start = address;
      excess -= gap;
    } else if (end - start > chunkSize) {
      cutAt(address);
    }
    blocks.add(new Span(address, end));
    alignments |= file.records().alignmentAt(address);
    if (needsOwnChunk) {
      finish();
    }
  }

  void finish() {
    cutAt(usedEnd());
  }

  private long usedEnd() {
    return blocks.isEmpty() ? start : blocks.getLast().end();
  }

  private void cutAt(long end) {
    if (!blocks.isEmpty()) {
      heap.adopt(file.source().acquireAt(start, end), blocks, alignments);
      blocks.clear();
      alignments = 0;
      start = end;
    }
  }
}
