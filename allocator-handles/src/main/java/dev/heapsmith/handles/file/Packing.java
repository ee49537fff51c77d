package dev.heapsmith.handles.file;

import dev.heapsmith.core.Alignments;
import org.jspecify.annotations.Nullable;

/** Closes the gaps between a file's blocks, as they come by rising address. */
public final class Packing implements Records.Visitor {

  /** Chooses the blocks that stay. It serves one pass, and is asked once for each block in turn. */
  public interface Filter {
    /** Tells whether a block stays, with which the blocks would end at {@code extent} bytes. */
    boolean keeps(long address, long extent);
  }

  private final Records records;
  private final Filter filter;

  /** Null if it is only to find the {@link #extent}. */
  private final @Nullable Slide slide;

  /** The address above all blocks so far. */
  private long end;

  /** Moves no block into the first {@code from} bytes. */
  Packing(Records records, long from, Filter filter, @Nullable Slide slide) {
    this.records = records;
    this.filter = filter;
    this.slide = slide;
    end = records.firstAddress() + from;
  }

  long extent() {
    return end - records.firstAddress();
  }

  @Override
  public boolean visit(long address, long size, long name) {
    long target = Math.min(address, Alignments.up(end, records.alignmentAt(address)));
    long newEnd = Math.max(end, target + Records.footprint(size));
    if (!filter.keeps(address, newEnd - records.firstAddress())) {
      return false;
    }
    if (slide != null && target != address) {
      slide.run(address, target);
    }
    end = newEnd;
    return true;
  }
}
