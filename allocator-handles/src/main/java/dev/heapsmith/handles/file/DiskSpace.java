package dev.heapsmith.handles.file;

import dev.heapsmith.Sizes;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.LinuxFile;
import dev.heapsmith.core.source.Posix;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;

/**
 * Takes disk space for the parts of a sparse file that are about to be used, by writing zeros. A
 * store to a mapping cannot report that the disk is full: it ends in an {@link InternalError}.
 */
final class DiskSpace {
  /**
   * Linux keeps a file's pages in aligned groups, or folios, of up to this size. A store to one
   * needs disk space for all of it.
   */
  private static final long LARGEST_FOLIO = 2 << 20;

  private record Range(long from, long to) {}

  private final LockedFile file;
  private final long unit;

  DiskSpace(LockedFile file) {
    this.file = file;
    unit = isInMemory(file) ? Posix.PAGE : LARGEST_FOLIO;
  }

  /** On tmpfs a page is its own space, so no folio covers a hole. */
  private static boolean isInMemory(LockedFile file) {
    try {
      return Files.getFileStore(file.path).type().equals("tmpfs");
    } catch (IOException noTableOfMounts) {
      return false;
    }
  }

  /** Returns the first offset, from a given one on, at which the space that is taken can end. */
  long roundUp(long offset) {
    return Alignments.up(offset, unit);
  }

  /** Takes the space for a file's marks and its first bytes of blocks, and changes none of them. */
  void takeInUse(Header header, long extent) throws IOException {
    long blocksEnd = extent == 0 ? 0 : Math.min(roundUp(Header.PAGE + extent), header.end());
    long marksStart = Math.max(blocksEnd, Alignments.down(header.marks(), unit));
    List<Range> holes = holesIn(0, blocksEnd);
    holes.addAll(holesIn(marksStart, header.end()));
    fill(holes);
  }

  /** Takes the space for a range that holds nothing. */
  void takeUnused(long from, long to) throws IOException {
    fill(file.linux == null ? List.of(new Range(from, to)) : holesIn(from, to));
  }

  /**
   * Lengthens a file for a larger capacity, and copies its marks to their new place. That lies
   * beyond the former marks, which count until the header is written.
   */
  void grow(Header before, Header after, long extent) throws IOException {
    // A killed try, or a cache that starts empty, leaves bytes beyond the end.
    long length = file.length();
    try {
      file.setLength(after.end());
      takeUnused(Math.max(before.end(), Alignments.down(after.marks(), unit)), after.end());
      takeInUse(after, extent);
      file.zero(after.marks(), Math.min(length, after.end()));
      long distance = after.marks() - before.marks();
      file.read(
          before.marks(),
          before.end(),
          (position, bytes, count) -> file.write(position + distance, bytes, count));
      file.sync();
    } catch (IOException e) {
      file.setLength(before.end());
      if (length <= before.end()) {
        throw e;
      }
      // The space of those bytes may be enough.
      grow(before, after, extent);
    }
  }

  /** Gives back the space for a file's blocks above some bytes. Returns the offset of the cut. */
  long giveBackAbove(Header header, long extent) {
    long cut = roundUp(Header.PAGE + extent);
    punch(new Range(cut, Alignments.down(header.marks(), unit)));
    return cut;
  }

  /** Finds none where the system cannot tell. */
  private List<Range> holesIn(long from, long to) throws IOException {
    List<Range> holes = new ArrayList<>();
    LinuxFile linux = file.linux;
    for (long at = from; linux != null && at < to; ) {
      long start = linux.nextHole(at);
      at = start < to ? Math.clamp(linux.nextData(start), start + 1, to) : to;
      if (start < at) {
        holes.add(new Range(start, at));
      }
    }
    return holes;
  }

  /** Fills all the holes or none, so that a failure leaves the disk to other programs as it was. */
  private void fill(List<Range> holes) throws IOException {
    long bytes = holes.stream().mapToLong(hole -> hole.to - hole.from).sum();
    File disk = file.path.toFile();
    // The usable space leaves out what ext4 reserves for root. A disk of no fixed size has no
    // total.
    if (bytes > disk.getUsableSpace() && disk.getTotalSpace() > 0) {
      throw new IOException("its disk has no space for another " + Sizes.format(bytes));
    }
    try {
      for (Range hole : holes) {
        file.zero(hole.from, hole.to);
      }
    } catch (IOException e) {
      holes.forEach(this::punch);
      throw e;
    }
  }

  private void punch(Range range) {
    if (file.linux != null && range.from < range.to) {
      file.linux.punchHole(range.from, range.to);
    }
  }
}
