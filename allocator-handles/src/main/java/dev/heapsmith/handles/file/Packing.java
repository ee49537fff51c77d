package dev.heapsmith.handles.file;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import java.util.function.LongPredicate;

/**
 * Moves a file's blocks towards its start, as they come by rising address, before any heap has
 * them.
 *
 * <p>A copy never overlaps its original, or a kill could leave neither whole. So a block with too
 * narrow a gap below it stays, and later ones fill that gap.
 */
final class Packing implements Records.Visitor {

  private record Gap(long start, long size) {}

  private final Records records;
  private final LongPredicate mayExtendTo;
  private final NavigableSet<Gap> gaps =
      new TreeSet<>(Comparator.comparingLong(Gap::size).thenComparingLong(Gap::start));

  /** The address above all blocks so far. */
  private long end;

  /** See {@link HeapFile#packBelowLimit}. */
  Packing(Records records, long from, LongPredicate mayExtendTo) {
    this.records = records;
    this.mayExtendTo = mayExtendTo;
    end = records.firstAddress() + from;
  }

  long extent() {
    return end - records.firstAddress();
  }

  @Override
  public boolean visit(long address, long size, long name) {
    long bytes = Records.footprint(size);
    long alignment = Math.max(Alignments.GRANULE, records.alignmentAt(address));
    Gap gap = gaps.ceiling(new Gap(0, bytes + alignment - Alignments.GRANULE));
    long lower = Alignments.up(gap != null ? gap.start : end, alignment);
    long target = lower + bytes <= address ? lower : address;
    if (!mayExtendTo.test(Math.max(end, target + bytes) - records.firstAddress())) {
      return false;
    } else if (gap != null) {
      gaps.remove(gap);
      addGap(gap.start, target);
      addGap(target + bytes, gap.start + gap.size);
    } else {
      addGap(end, target);
      end = Math.max(end, target + bytes);
    }
    if (target != address) {
      MemorySegment file = records.memory();
      Bulk.copy(file, address - file.address(), file, target - file.address(), bytes);
      records.move(address, target);
    }
    return true;
  }

  private void addGap(long from, long to) {
    if (to - from >= Header.CELL) {
      gaps.add(new Gap(from, to - from));
    }
  }
}
