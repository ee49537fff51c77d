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
 * Cuts a file into chunks for a heap to take over, as its blocks come by rising address. The
 * owner's blocks that have no record fit the gaps as they did before.
 */
final class Adoption {

  private static final long LARGEST_CHUNK = 2 << 20;
  private static final long SMALLEST_CHUNK = 16 << 10;

  /**
   * A chunk is this fraction of those below it, as in a heap that has grown. So any lower limit
   * finds small ones.
   */
  private static final int GROWTH_DIVISOR = 32;

  private final HeapFile file;
  private final InnerHeap heap;
  private final long unit;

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

  /** Cuts a gap only into multiples of {@code unit}. */
  Adoption(HeapFile file, InnerHeap heap, HeapConfig config, long unit) {
    this.file = file;
    this.heap = heap;
    this.unit = unit;
    start = file.records().firstAddress();
    limitEnd = start + Alignments.down(config.maxSize(), Alignments.GRANULE);
    keptEnd =
        start + Alignments.down(Math.min(config.minSize(), config.maxSize()), Alignments.GRANULE);
  }

  /**
   * Begins with a block that has no record. It never moves, so it gets a chunk of its own, and
   * holds no larger one in place.
   */
  void addFirst() {
    blocks.add(new Span(start, start + unit));
    cutAt(start + unit);
  }

  void add(long address, long size) {
    long end = address + Records.footprint(size);
    if (end - start > chunkSize()) {
      cutGapUpTo(address);
    }
    blocks.add(new Span(address, end));
    alignments |= file.records().alignmentAt(address);
  }

  /** Ends with some bytes above the last block, as far as the limit has them. */
  void finish(long spareBytes) {
    long end = usedEnd() + Alignments.down(spareBytes, Alignments.GRANULE);
    cutGapUpTo(Math.clamp(end, keptEnd, limitEnd));
  }

  /** A wide gap becomes chunks of its own, which can go back to the source. */
  private void cutGapUpTo(long end) {
    for (long at = usedEnd(); end - at > chunkSize(); at += pieceOf(end - at)) {
      cutAt(at);
    }
    cutAt(end);
  }

  /** A pool's gaps stay whole, as each piece could waste most of a block. */
  private long pieceOf(long gap) {
    return heap.canClearRoom() ? Math.ceilDiv(chunkSize(), unit) * unit : gap;
  }

  private long chunkSize() {
    long below = start - file.records().firstAddress();
    return Math.clamp(below / GROWTH_DIVISOR, SMALLEST_CHUNK, LARGEST_CHUNK);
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
