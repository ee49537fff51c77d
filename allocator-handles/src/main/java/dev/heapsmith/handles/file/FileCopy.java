package dev.heapsmith.handles.file;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.heapsmith.core.Alignments;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/** Writes a closed file from blocks that come one by one, and leaves no gaps between them. */
public final class FileCopy {
  /** Adds the blocks of a copy. */
  public interface Blocks {
    void addTo(FileCopy copy) throws IOException;
  }

  private final LockedFile file;
  private final Header header;
  private final byte[] firstPage;
  private final byte[] buffer = new byte[LockedFile.PIECE];
  private final MemorySegment lead = MemorySegment.ofArray(new long[2]);
  private int buffered;

  /** The bytes of blocks so far, with those in the buffer. */
  private long extent;

  private FileCopy(LockedFile file, Header header) {
    this.file = file;
    this.header = header;
    firstPage = header.page();
  }

  /**
   * Gives a path a file with the blocks that a function adds, on the disk; or leaves it as it was.
   * It replaces only a file of the same content that nobody has open.
   *
   * @param version of the application, or empty
   */
  public static void write(
      Path path, HeapFile.Content content, long seed, String version, Blocks blocks) {
    Header header = Header.ofNew(content, seed, Opening.hashOf(version));
    try (LockedFile former = Files.exists(path) ? LockedFile.open(path, true) : null) {
      Header.check(
          former == null || Header.isOurs(former, content), "a file of another kind is there");
      Path target = former == null ? LockedFile.placeOf(path) : former.path;
      Draft.deleteAbandonedBeside(target);
      try (Draft draft = draft(target, header, blocks)) {
        if (former != null) {
          draft.replace(former);
        } else {
          Header.check(draft.createAs(target), "another file has appeared there");
        }
      }
    } catch (IOException e) {
      throw HeapFile.failure("copy to", path, e);
    }
  }

  /** Returns a whole draft, which has the header's capacity if its blocks need no more. */
  static Draft draft(Path target, Header header, Blocks blocks) throws IOException {
    Draft draft = Draft.beside(target);
    try {
      FileCopy copy = new FileCopy(draft.file, header);
      blocks.addTo(copy);
      copy.finish();
      return draft;
    } catch (Throwable e) {
      try (draft) {
        if (e instanceof UncheckedIOException unchecked) {
          throw unchecked.getCause();
        }
        throw e;
      }
    }
  }

  /** Returns the bytes that blocks take with one more. */
  static long extentAfter(long extent, long size, long alignment) {
    return Alignments.up(extent, alignment) + Records.footprint(size);
  }

  /**
   * Adds a block.
   *
   * @param size from its record to its end
   * @param bytes those that it ends with. Any between these and its name are zero.
   */
  public void add(long name, long size, long alignment, MemorySegment bytes) {
    long start = Alignments.up(extent, alignment);
    lead.set(Records.WORD, 0, Records.recordOf(header.seed(), size, alignment, name));
    lead.set(Records.WORD, Records.NAME, name);
    padTo(start);
    append(lead);
    padTo(start + size - bytes.byteSize());
    append(bytes);
    padTo(start + Records.footprint(size));
  }

  /** Sets one of the owner's words. */
  public void set(HeapFile.Word word, long value) {
    Header.littleEndian(firstPage).putLong(word.offset, value);
  }

  void setWordsFrom(Records original) {
    for (HeapFile.Word word : HeapFile.Word.values()) {
      set(word, original.memory().get(Records.WORD, word.offset));
    }
  }

  private void padTo(long end) {
    while (extent < end) {
      buffer[buffered] = 0;
      advance(1);
    }
  }

  private void append(MemorySegment bytes) {
    for (long done = 0; done < bytes.byteSize(); ) {
      int count = (int) Math.min(bytes.byteSize() - done, buffer.length - buffered);
      MemorySegment.copy(bytes, JAVA_BYTE, done, buffer, buffered, count);
      done += count;
      advance(count);
    }
  }

  private void advance(int count) {
    buffered += count;
    extent += count;
    if (buffered == buffer.length) {
      flush();
    }
  }

  private void flush() {
    try {
      file.write(Header.PAGE + extent - buffered, buffer, buffered);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    buffered = 0;
  }

  /** Only now is it known where the marks lie, so the blocks are read back to set them. */
  private void finish() throws IOException {
    flush();
    Header whole =
        header.withCapacity(Math.max(header.capacity(), Alignments.up(extent, Header.PAGE)));
    whole.checkCapacity();
    file.write(0, firstPage, Header.PAGE);
    file.setLength(whole.end());
    DiskSpace space = new DiskSpace(file);
    space.takeUnused(whole.marks(), whole.end());
    space.takeInUse(whole, extent);
    try (Arena arena = Arena.ofConfined()) {
      Records records = Records.map(file, whole, FileChannel.MapMode.READ_WRITE, arena);
      long end = records.firstAddress() + extent;
      for (long address = records.firstAddress(); address < end; ) {
        long size = records.sizeAt(address);
        if (size > 0) {
          records.mark(address);
        }
        address += size > 0 ? Records.footprint(size) : Alignments.GRANULE;
      }
      records.memory().force();
    }
    whole.closed(file).write(file);
  }
}
