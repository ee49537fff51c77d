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

  /** No chunk reaches beyond this address, so together they are within {@code max-size}. */
  private final long limitEnd;

  /**
   * No cut is made below this: what {@code min-size} keeps is one chunk, or it could hold no large
   * block.
   */
  private final long keptEnd;

  // The chunk that is being put together.
  private final List<Span> blocks = new ArrayList<>();
  private long start;
  private long alignments;

  Adoption(HeapFile file, InnerHeap heap, HeapConfig config) {
    this.file = file;
    this.heap = heap;
    chunkSize = Math.min(LARGEST_CHUNK, config.maxSize() / LEAST_CHUNKS);
    start = file.records().firstAddress();
    limitEnd = start + Alignments.down(config.maxSize(), Alignments.GRANULE);
    keptEnd =
        start + Alignments.down(Math.min(config.minSize(), config.maxSize()), Alignments.GRANULE);
  }

  /**
   * Begins with a block that has no record. It never moves, so it gets a chunk of its own, and
   * holds no larger one in place.
   */
  void addFirst(long bytes) {
    blocks.add(new Span(start, start + bytes));
    cutAt(start + bytes);
  }

  void add(long address, long size) {
    long end = address + Records.footprint(size);
    if (end - start > chunkSize) {
      if (address - usedEnd() > chunkSize) {
        // A wide gap is a chunk of its own, which can go back to the source.
        cutAt(usedEnd());
      }
      cutAt(address);
    }
    blocks.add(new Span(address, end));
    alignments |= file.records().alignmentAt(address);
  }

  /** Ends with a chunk of some bytes above the last block, as far as the limit has them. */
  void finish(long spareBytes) {
    long used = usedEnd();
    cutAt(used);
    cutAt(Math.clamp(used + Alignments.down(spareBytes, Alignments.GRANULE), keptEnd, limitEnd));
  }

  private long usedEnd() {
    return blocks.isEmpty() ? start : blocks.getLast().end();
  }

  private void cutAt(long end) {
    if (end > start && end >= keptEnd) {
      heap.adopt(file.acquireAt(start, end), blocks, alignments);
      blocks.clear();
      alignments = 0;
      start = end;
    }
  }
}
