package dev.heapsmith.handles.file;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/**
 * Moves a block down, over its own bytes if need be. The header says how far it has come, so the
 * next open can finish what a kill has interrupted. Each step is safe to repeat.
 */
final class Slide {
  // Words of the header, each with its own check. TO is 0 unless a slide is under way.
  private static final int TO = Header.SLIDE;
  private static final int FROM = TO + Long.BYTES;
  private static final int DONE = FROM + Long.BYTES;

  private static final long VALUE = (1L << Records.CHECK_SHIFT) - 1;

  private final Records records;
  private final MemorySegment file;

  Slide(Records records) {
    this.records = records;
    file = records.memory();
  }

  /** Moves the block at an address to a lower one. No other block may lie in between. */
  void run(long from, long to) {
    Bulk.copy(file, from - file.address(), file, to - file.address(), Records.LEAD);
    set(FROM, from - file.address());
    set(DONE, Records.LEAD);
    set(TO, to - file.address());
    finish();
  }

  /** Tells whether the header's words, which may be anything, are fit for {@link #finish}. */
  boolean isSound(Header header) {
    long to = get(TO);
    long from = get(FROM);
    long done = get(DONE);
    return word(TO) == 0
        || (word(TO) == sealed(to)
            && word(FROM) == sealed(from)
            && word(DONE) == sealed(done)
            && (to | from | done) % Alignments.GRANULE == 0
            && Header.PAGE <= to
            && to < from
            && from < header.marks()
            && records.isDescribed(file.address() + to)
            && bytesAt(to) <= header.marks() - from
            && Records.LEAD <= done
            && done <= bytesAt(to));
  }

  /** Finishes the slide that is under way, if one is. */
  void finish() {
    long to = get(TO);
    if (to == 0) {
      return;
    }
    long from = get(FROM);
    // In this order, as the two may have one cell.
    records.erase(file.address() + from);
    records.mark(file.address() + to);
    for (long done = get(DONE), bytes = bytesAt(to); done < bytes; ) {
      // A piece no longer than the gap overwrites only what is done.
      long piece = Math.min(from - to, bytes - done);
      Bulk.copy(file, from + done, file, to + done, piece);
      done += piece;
      set(DONE, done);
    }
    forget();
  }

  void forget() {
    set(TO, 0);
  }

  private long bytesAt(long offset) {
    return Records.footprint(records.sizeAt(file.address() + offset));
  }

  private static long sealed(long value) {
    return value | ((value * Records.MIXER) & ~VALUE);
  }

  private long word(int offset) {
    return file.get(Records.WORD, offset);
  }

  private long get(int offset) {
    return word(offset) & VALUE;
  }

  private void set(int offset, long value) {
    VarHandle.storeStoreFence();
    file.set(Records.WORD, offset, sealed(value));
    VarHandle.storeStoreFence();
  }
}
