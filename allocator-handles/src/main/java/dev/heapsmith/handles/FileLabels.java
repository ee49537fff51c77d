package dev.heapsmith.handles;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.math.LongMath;
import dev.heapsmith.core.front.InnerHeap;
import dev.heapsmith.handles.file.HeapFile;
import dev.heapsmith.handles.file.Opening;
import dev.heapsmith.handles.file.Records;
import java.util.BitSet;

/** The labels of a heap in a file: each block begins with its record, and its handle's key. */
final class FileLabels implements Labels {
  /** The header's bound on the generations rises by this much at a time. */
  private static final int GENERATIONS_AHEAD = 1024;

  /** Tells the blocks of handles from any others. */
  static final Opening.Format FORMAT =
      new Opening.Format() {
        @Override
        public HeapFile.Content content() {
          return HeapFile.Content.HANDLES;
        }

        @Override
        public boolean isSound(Records records, long address, long size, long key) {
          // A key is a generation, which is never 0, above the index of an entry.
          return size >= leadFor(records.alignmentAt(address))
              && key >>> Integer.SIZE != 0
              && Integer.toUnsignedLong((int) key) < Entries.MOST;
        }

        // Keeps the first of two copies that a kill has left, and all other handles.
        @Override
        public Opening.Selection select(Records records) {
          BitSet seen = new BitSet();
          return (address, _) -> {
            int index = (int) records.nameAt(address);
            boolean isFirst = !seen.get(index);
            seen.set(index);
            return isFirst;
          };
        }
      };

  private final InnerHeap blocks;
  private final HeapFile file;
  private final Records records;

  /**
   * A bound above every generation that the file has had, so that a handle which was freed before a
   * restart stays stale. Generations wrap round, so they are compared by their difference.
   */
  private volatile int generations;

  FileLabels(InnerHeap blocks, HeapFile file) {
    this.blocks = blocks;
    this.file = file;
    records = file.records();
    generations = (int) file.get(HeapFile.Word.GENERATIONS);
  }

  /** Returns the generation from which the unused entries go on. */
  int firstGeneration() {
    return generations == 0 ? 1 : generations;
  }

  /**
   * Returns where a handle's bytes begin in its block: after the record and the key, and aligned.
   */
  static long leadFor(long alignment) {
    // A reader with no lock may find any alignment, and must stay within the mapping.
    return Math.clamp(alignment, Records.LEAD, Records.MOST_ALIGNMENT);
  }

  @Override
  public boolean exist() {
    return true;
  }

  @Override
  public long bytesFor(long size, long alignment) {
    checkArgument(
        alignment <= Records.MOST_ALIGNMENT,
        "a file keeps no alignment above %s",
        Records.MOST_ALIGNMENT);
    return Records.footprint(LongMath.saturatedAdd(size, leadFor(alignment)));
  }

  @Override
  public long leadAt(long address) {
    return leadFor(records.alignmentAt(address));
  }

  @Override
  public void write(long address, long key, long size, long alignment) {
    int generation = (int) (key >>> Integer.SIZE);
    if (generation - generations >= 0) {
      raiseGenerations(generation + GENERATIONS_AHEAD);
    }
    records.create(address, key, leadFor(alignment) + size, alignment);
  }

  private synchronized void raiseGenerations(int bound) {
    if (bound - generations > 0) {
      file.set(HeapFile.Word.GENERATIONS, Integer.toUnsignedLong(bound));
      generations = bound;
    }
  }

  @Override
  public void follow(long address, int index) {}

  // The record never claims bytes that the block lacks.
  @Override
  public long resize(long address, long oldSize, long size, boolean isPinned) {
    long alignment = records.alignmentAt(address);
    if (size <= oldSize) {
      records.describe(address, leadFor(alignment) + size, alignment);
    }
    long now;
    try {
      now = isPinned ? address : blocks.resize(address, bytesFor(size, alignment));
    } catch (RuntimeException | Error e) {
      records.describe(address, leadFor(alignment) + oldSize, alignment);
      throw e;
    }
    records.describe(now, leadFor(alignment) + size, alignment);
    return now;
  }

  @Override
  public void erase(long address) {
    records.erase(address);
  }

  @Override
  public int indexAt(long address) {
    return (int) records.nameAt(address);
  }
}
