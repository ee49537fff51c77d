package dev.heapsmith.handles.file;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Bulk;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;

/**
 * Finishes the move of a block down over its own bytes, which a kill has interrupted. An earlier
 * release made such moves under a smaller limit, and noted in the header how far each had come.
 * Each step is safe to repeat.
 */
final class Slide {
  // Words of the header, each with its own check. TO is 0 unless a slide is under way.
  private static final int TO = Header.SLIDE;
  private static final int FROM = TO + Long.BYTES;
  private static final int DONE = FROM + Long.BYTES;

  private static final long VALUE = (1L << Records.CHECK_SHIFT) - 1;

  private final Records records;
  private final MemorySegment file;

  private Slide(Records records) {
    this.records = records;
    file = records.memory();
  }

  /** Finishes a file's slide, if it has one. Returns false if the note of it is damaged. */
  static boolean finish(LockedFile file, Header header) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      Slide slide = new Slide(Records.map(file, header, FileChannel.MapMode.READ_WRITE, arena));
      if (slide.word(TO) == 0) {
        return true;
      } else if (!slide.isSound(header)) {
        return false;
      }
      slide.finish();
      return true;
    }
  }

  /** Clears the note, which may be a damaged one. */
  static void forget(LockedFile file) throws IOException {
    file.zero(TO, FROM);
  }

  /** Tells whether the header's words, which may be anything, are fit for {@link #finish}. */
  private boolean isSound(Header header) {
    long to = get(TO);
    long from = get(FROM);
    long done = get(DONE);
    return word(TO) == sealed(to)
        && word(FROM) == sealed(from)
        && word(DONE) == sealed(done)
        && (to | from | done) % Alignments.GRANULE == 0
        && Header.PAGE <= to
        && to < from
        && from < header.marks()
        && records.isDescribed(file.address() + to)
        && bytesAt(to) <= header.marks() - from
        && Records.LEAD <= done
        && done <= bytesAt(to);
  }

  private void finish() {
    long to = get(TO);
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
