package dev.heapsmith.handles;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.handles.file.FileCopy;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Records;
import dev.heapsmith.handles.store.Store;
import java.util.Arrays;
import java.util.LongSummaryStatistics;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;

/** Gives a copy the blocks of handles that are in use, each under its handle's lock. */
final class HandleCopy {
  private static final Access ADDRESS = (_, _, _, address, _, _) -> address;
  private static final Access KEY = (_, _, _, _, key, _) -> key;

  private final Store store;
  private final HandleTable table;
  private final AtomicLong alignments;

  /** {@code alignments} has a bit set for each alignment that has been asked for. */
  HandleCopy(Store store, HandleTable table, AtomicLong alignments) {
    this.store = store;
    this.table = table;
    this.alignments = alignments;
  }

  void addTo(FileCopy copy) {
    LongStream.Builder live = LongStream.builder();
    table.forEach(HandleTable.ANY_KIND, live);
    byAddress(live.build().toArray()).forEach(handle -> add(copy, handle));
    HeapFile file = store.file();
    copy.set(
        HeapFile.Word.GENERATIONS,
        file != null
            ? file.get(HeapFile.Word.GENERATIONS)
            : Integer.toUnsignedLong(table.entries().nextGeneration()));
  }

  /**
   * In this order, small blocks that lie between aligned ones stay there. So the copy of a file
   * fits the limit that the file fits.
   */
  private LongStream byAddress(long[] handles) {
    long[] order = Arrays.stream(handles).map(handle -> readIfLive(handle, ADDRESS)).toArray();
    LongSummaryStatistics all = Arrays.stream(order).filter(at -> at != 0).summaryStatistics();
    // To sort with no boxing, each long holds a block's offset above its position in `handles`.
    // The offset loses its lowest bits if the two do not fit.
    int positionBits = Integer.SIZE - Integer.numberOfLeadingZeros(handles.length);
    int cut =
        Math.max(0, positionBits + 1 - Long.numberOfLeadingZeros(all.getMax() - all.getMin()));
    Arrays.setAll(order, i -> Math.max(0, order[i] - all.getMin()) >>> cut << positionBits | i);
    Arrays.sort(order);
    return Arrays.stream(order).map(key -> handles[(int) (key & ((1L << positionBits) - 1))]);
  }

  private long readIfLive(long handle, Access access) {
    try {
      return table.read(HandleTable.ANY_KIND, handle, JAVA_BYTE, 0, 0, access);
    } catch (InvalidBlockException freedMeanwhile) {
      return 0;
    }
  }

  private void add(FileCopy copy, long handle) {
    long key = readIfLive(handle, KEY);
    Access add =
        (memory, _, _, address, _, _) -> {
          long size = table.sizeAt((int) key);
          long alignment = alignmentOf(table.addressAt((int) key));
          copy.add(
              key,
              FileLabels.leadFor(alignment) + size,
              alignment,
              memory.asSlice(address - memory.address(), size));
          return 0;
        };
    try {
      table.write(HandleTable.ANY_KIND, handle, JAVA_BYTE, 0, 0, 0, 0, add);
    } catch (InvalidBlockException ignored) {
      // It has been freed since the copy began.
    }
  }

  /**
   * A block in memory does not record its alignment. So it gets the largest one that any block was
   * asked with and that divides its address.
   */
  private long alignmentOf(long block) {
    HeapFile file = store.file();
    return file != null
        ? file.records().alignmentAt(block)
        : Math.clamp(
            Long.highestOneBit(alignments.get() & (block ^ (block - 1))),
            Alignments.GRANULE,
            Records.MOST_ALIGNMENT);
  }
}
