package dev.heapsmith.handles.store;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.block.Span;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import java.util.ArrayList;
import java.util.List;

/**
 * Cuts a file into chunks for a heap to take over, as its blocks come by rising address. No cut
 * goes through a gap, so whatever lay in the gaps fits there again.
 */
final class Adoption {
  private static final long LARGEST_CHUNK = 2 << 20;
  private static final int LEAST_CHUNKS = 32;

  private final HeapFile file;
  private final InnerHeap heap;
  private final long chunkSize;
  private final long fileEnd;
  private final long limit;

  /**
   * What {@code min-size} keeps is one chunk, as in a new heap, or it could hold no large block.
   */
  private long keptEnd;

  private final List<Span> blocks = new ArrayList<>();
  private long start;
  private long alignments;
  private long adopted;

  Adoption(HeapFile file, InnerHeap heap, HeapConfig config) {
    this.file = file;
    this.heap = heap;
    limit = config.maxSize();
    chunkSize = Math.min(LARGEST_CHUNK, limit / LEAST_CHUNKS);
    start = file.records().firstAddress();
    fileEnd = start + file.capacity();
    keptEnd = start + Alignments.down(Math.min(config.minSize(), limit), Alignments.GRANULE);
  }

  void add(long address, long size) {
    long end = address + Records.footprint(size);
    if (address < keptEnd && end - start > limit) {
      keptEnd = address;
    }
    if (address >= keptEnd && end - start > chunkSize) {
      if (address - usedEnd() > chunkSize) {
        // A wide gap is a chunk of its own, which can go back to the source.
        cutAt(usedEnd());
        // Under a lower limit than the file has had, it may never have been the heap's.
        start = limit < file.capacity() ? address : start;
      }
      cutAt(address);
    }
    blocks.add(new Span(address, end));
    alignments |= file.records().alignmentAt(address);
  }

  /**
   * Ends with a chunk of some bytes above the last block, as far as the file and the limit have
   * them.
   */
  void finish(long spareBytes) {
    cutAt(usedEnd());
    long spare = Alignments.down(Math.min(spareBytes, limit - adopted), Alignments.GRANULE);
    cutAt(Math.min(fileEnd, start + spare));
  }

  private long usedEnd() {
    return Math.max(keptEnd, blocks.isEmpty() ? start : blocks.getLast().end());
  }

  private void cutAt(long end) {
    if (end > start) {
      heap.adopt(file.acquireAt(start, end), blocks, alignments);
      blocks.clear();
      alignments = 0;
      adopted += end - start;
      start = end;
    }
  }
}
