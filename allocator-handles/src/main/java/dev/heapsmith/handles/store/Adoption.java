package dev.heapsmith.handles.store;

import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts chunks round the blocks of a file, as they come by rising address, for a heap to take over.
 */
final class Adoption {
  private static final long LARGEST_CHUNK = 2 << 20;
  private static final int LEAST_CHUNKS = 32;

  private final HeapFile file;
  private final InnerHeap heap;
  private final long chunkSize;
  private final List<Span> blocks = new ArrayList<>();
  private long start;
  private long alignments;

  Adoption(HeapFile file, InnerHeap heap, long limit) {
    this.file = file;
    this.heap = heap;
    chunkSize = Math.min(LARGEST_CHUNK, limit / LEAST_CHUNKS);
  }

  void add(long address, long size) {
    long end = address + Records.footprint(size);
    if (blocks.isEmpty()) {
      start = address;
    } else if (end - start > chunkSize) {
      // A gap that is left out stays whole, with the source.
      flush();
      start = address;
    }
    blocks.add(new Span(address, end));
    alignments |= file.records().alignmentAt(address);
  }

  void flush() {
    if (!blocks.isEmpty()) {
      heap.adopt(file.acquireAt(start, blocks.getLast().end()), blocks, alignments);
      blocks.clear();
      alignments = 0;
    }
  }
}
