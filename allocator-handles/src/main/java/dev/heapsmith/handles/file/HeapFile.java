package dev.heapsmith.handles.file;

import static dev.heapsmith.handles.file.Records.WORD;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.Sizes;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Contiguous;
import dev.heapsmith.core.source.RegionSource;
import dev.heapsmith.core.source.Tabled;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Arrays;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One open file, from its lock to its last write. Until {@link #begin}, nothing is written, but to
 * finish a {@link Slide}. It is also its heap's source.
 */
public final class HeapFile implements Tabled, Contiguous {
  /** Whose blocks a file holds. */
  public enum Content {
    HANDLES,
    CACHE
  }

  /** What to do with a file that may lack pages, as the system went down while it was open. */
  public enum IfUnsure {
    REFUSE,
    START_EMPTY,
    /** Also drops what is damaged. */
    SALVAGE
  }

  /** The words that the owner keeps in the header. */
  public enum Word {
    ROOT(0),
    GENERATIONS(1);

    private final int offset;

    Word(int index) {
      offset = Header.WORDS + index * Long.BYTES;
    }
  }

  /** The figures of a file that is sound. */
  public record Summary(
      Content content, int version, String state, long capacity, long blocks, long bytes) {}

  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);

  private final Path path;
  private final LockedFile file;
  private Header header;
  private Arena mapping = Arena.ofShared();

  /** What the JDK has mapped, and can force. The records may be a view of it. */
  private MemorySegment mapped;

  private Records records;
  private boolean startsEmpty;
  private final Census census = new Census();

  /**
   * No chunk is dealt out beyond so many bytes, so that no open under this limit need move a block.
   */
  private volatile long limit;

  /** Null until the file is begun, and once it is closed. */
  private volatile @Nullable RegionSource region;

  /** The disk has space for all of the file below this offset, and no block lies above it. */
  private long taken = Header.PAGE;

  private HeapFile(Path path, LockedFile file, FileChannel.MapMode mode) throws IOException {
    this.path = path;
    this.file = file;
    header = Header.read(file);
    mapped = file.map(mode, header.end(), mapping);
    records = recordsOf(header);
  }

  private Records recordsOf(Header layout) {
    return new Records(mapped.isReadOnly() ? mapped : Tabled.view(mapped, mapping), layout);
  }

  /** Creates a file or opens it, and checks each block, with the owner's help. */
  public static HeapFile open(
      Path path, Content content, IfUnsure ifUnsure, Function<Records, Records.Visitor> isSound) {
    try {
      if (!Files.exists(path) && ifUnsure != IfUnsure.SALVAGE) {
        Header.check(Files.isDirectory(path.resolveSibling(".")), "its folder does not exist");
        byte[] start =
            new Header(content, new SecureRandom().nextLong(), 0, Header.CLOSED, 0).bytes();
        LockedFile.create(path, Arrays.copyOf(start, Header.PAGE));
      }
      return opened(
          path,
          FileChannel.MapMode.READ_WRITE,
          file -> file.check(content, ifUnsure, isSound.apply(file.records)));
    } catch (IOException e) {
      throw failure("open", path, e);
    }
  }

  /** Tells whether a file begins as a heap's does. */
  public static boolean isOne(Path path) throws IOException {
    try (InputStream in = Files.newInputStream(path)) {
      return Header.hasMagic(in.readNBytes(Long.BYTES));
    }
  }

  /** Checks a file that nobody has open, and changes nothing. */
  public static Summary inspect(Path path) {
    try {
      HeapFile file =
          opened(
              path,
              FileChannel.MapMode.READ_ONLY,
              it ->
                  it.check(
                      it.header.content(),
                      it.header.mayLackPages() ? IfUnsure.SALVAGE : IfUnsure.REFUSE,
                      (_, _, _) -> true));
      file.close();
      Header header = file.header;
      String state =
          header.boot() == Header.CLOSED
              ? "closed"
              : header.mayLackPages() ? "left open, and may lack pages" : "left open, and whole";
      return new Summary(
          header.content(),
          Header.VERSION,
          state,
          header.capacity(),
          file.census.blocks(),
          file.census.bytes());
    } catch (IOException e) {
      throw failure("inspect", path, e);
    }
  }

  private interface Check {
    void of(HeapFile file) throws IOException;
  }

  private static HeapFile opened(Path path, FileChannel.MapMode mode, Check check)
      throws IOException {
    LockedFile locked = LockedFile.open(path, mode == FileChannel.MapMode.READ_WRITE);
    HeapFile file = null;
    try {
      file = new HeapFile(path, locked, mode);
      check.of(file);
      return file;
    } catch (Throwable e) {
      try (locked) {
        if (file != null) {
          file.mapping.close();
        }
      }
      throw e;
    }
  }

  private void check(Content content, IfUnsure ifUnsure, Records.Visitor isSound)
      throws IOException {
    Header.check(
        header.content() == content,
        content == Content.CACHE ? "it holds handles, and no cache" : "it holds a cache");
    if (header.mayLackPages() && ifUnsure != IfUnsure.SALVAGE) {
      String why = "the system has gone down since it was last open, so pages may be missing";
      Header.check(
          ifUnsure == IfUnsure.START_EMPTY, why + "; Handles.salvage opens whatever is left");
      log.warn("{} starts empty: {}", path, why);
      startsEmpty = true;
      return;
    }
    if (header.boot() != Header.CLOSED) {
      finishSlide(ifUnsure);
    }
    checkBlocks(ifUnsure, isSound);
  }

  private void finishSlide(IfUnsure ifUnsure) throws IOException {
    Slide slide = new Slide(records);
    boolean isSound = slide.isSound(header);
    Header.check(isSound || ifUnsure == IfUnsure.SALVAGE, "its header is damaged");
    if (isSound && !mapped.isReadOnly()) {
      slide.finish();
    }
  }

  private void checkBlocks(IfUnsure ifUnsure, Records.Visitor isSound) throws IOException {
    long[] damaged = {0};
    records.scan(
        (address, size, name) -> {
          boolean sound = isSound.visit(address, size, name);
          if (sound) {
            census.add(address - records.firstAddress(), Records.footprint(size));
          }
          return sound;
        },
        _ -> damaged[0]++);
    if (ifUnsure != IfUnsure.SALVAGE) {
      Header.check(damaged[0] == 0, damaged[0] + " of its records are damaged");
      Header.check(
          header.boot() != Header.CLOSED
              || header.capacity() == 0
              || header.checksum() == header.sum(file),
          "its marks are damaged");
    } else if (damaged[0] > 0) {
      log.warn("{} has {} damaged records", path, damaged[0]);
    }
  }

  private static UncheckedIOException failure(String verb, Path path, IOException cause) {
    return new UncheckedIOException(
        "cannot %s %s: %s"
            .formatted(
                verb, path, cause.getClass() == IOException.class ? cause.getMessage() : cause),
        cause);
  }

  public Census census() {
    return census;
  }

  public long seed() {
    return header.seed();
  }

  /** Returns the blocks. Their addresses may change at {@link #begin}. */
  public Records records() {
    return records;
  }

  /** Notes on the disk that the file is open, and gives it room for some bytes of blocks. */
  public void begin(long wanted) {
    try {
      if (startsEmpty) {
        file.zero(header.marks(), header.end());
      }
      long capacity = header.capacity();
      if (wanted > capacity) {
        // The new marks lie beyond the old, which count until the header is written.
        capacity =
            Alignments.up(
                Math.clamp(wanted, capacity + capacity / Header.CELL, 2 * Header.MOST_CAPACITY),
                Header.PAGE);
        Header.check(
            capacity <= Header.MOST_CAPACITY,
            "a file holds " + Sizes.format(Header.MOST_CAPACITY) + " at most");
      }
      Header next = new Header(header.content(), header.seed(), capacity, Header.thisBoot(), 0);
      if (capacity > header.capacity()) {
        file.zero(next.marks(), next.end());
        mapping.close();
        mapping = Arena.ofShared();
        mapped = file.map(FileChannel.MapMode.READ_WRITE, next.end(), mapping);
        records = recordsOf(next);
        MemorySegment.copy(
            records.memory(),
            header.marks(),
            records.memory(),
            next.marks(),
            header.end() - header.marks());
        // The new marks must be on the disk before a header that points to them.
        mapped.force();
      }
      new Slide(records).forget();
      file.write(0, next.bytes());
      forceHeader();
      header = next;
      limit = wanted;
      region = new RegionSource(records.memory().asSlice(Header.PAGE, capacity));
    } catch (IOException e) {
      throw failure("open", path, e);
    }
  }

  public void setLimit(long limit) {
    this.limit = limit;
  }

  /**
   * Tells whether a block may have lain beyond some bytes, since the file was last packed. That
   * includes those with no record, such as a cache's index, which will need their room again.
   */
  public boolean reachesBeyond(long bytes) {
    return Math.max(census.extent(), records.memory().get(WORD, Header.REACH)) > bytes;
  }

  /** Returns the bytes up to the end of the last block if the file were packed. */
  public long extentIfPacked(Packing.Filter filter) {
    Packing packing = new Packing(records, 0, filter, null);
    records.scan(packing, _ -> {});
    return packing.extent();
  }

  /**
   * Moves the blocks together if the file reaches beyond the limit, and erases those that a filter
   * refuses. The rest must fit the limit.
   *
   * @param from the bytes at the start, into which none is to move
   */
  public void packBelowLimit(long from, Packing.Filter filter) {
    if (reachesBeyond(limit)) {
      records.scan(new Packing(records, from, filter, new Slide(records)), records::erase);
      setReach(limit);
      // Or a salvage could find on the disk a slide that has long ended.
      forceHeader();
    }
  }

  /** Only this page, as a kill may have left all the others dirty. */
  private void forceHeader() {
    mapped.asSlice(0, Header.PAGE).force();
  }

  private void setReach(long bytes) {
    records.memory().set(WORD, Header.REACH, bytes);
  }

  /** Shows the blocks by rising address, and erases those that are damaged or refused. */
  public void restore(Records.Visitor visitor) {
    records.scan(
        (address, size, name) -> {
          taken = Math.max(taken, address + Records.footprint(size) - records.memory().address());
          return visitor.visit(address, size, name);
        },
        records::erase);
  }

  /** Deals out given bytes, in which blocks may lie. */
  public synchronized MemorySegment acquireAt(long start, long end) {
    return withDiskSpace(requireNonNull(region).acquireAt(start, end - start));
  }

  @Override
  public synchronized @Nullable MemorySegment acquire(long size, long alignment) {
    RegionSource from = region;
    MemorySegment chunk = from == null ? null : from.acquire(size, alignment);
    if (chunk != null && chunk.address() + size - records.firstAddress() > limit) {
      release(chunk);
      return null;
    }
    return chunk == null ? null : withDiskSpace(chunk);
  }

  private MemorySegment withDiskSpace(MemorySegment chunk) {
    long end = chunk.address() + chunk.byteSize() - records.memory().address();
    try {
      file.zero(taken, end);
    } catch (IOException e) {
      release(chunk);
      throw failure("extend", path, e);
    }
    taken = Math.max(taken, end);
    setReach(Math.max(end - Header.PAGE, records.memory().get(WORD, Header.REACH)));
    return chunk;
  }

  @Override
  public void release(MemorySegment chunk) {
    RegionSource from = region;
    if (from != null) {
      from.release(chunk);
    }
  }

  @Override
  public long capacity() {
    return header.capacity();
  }

  @Override
  public long freeBelow(long start) {
    RegionSource from = region;
    return from == null ? start : from.freeBelow(start);
  }

  @Override
  public long freeAbove(long end) {
    RegionSource from = region;
    return from == null ? end : from.freeAbove(end);
  }

  /** Takes disk space for the bytes, as far as the limit and the disk allow. */
  @Override
  public synchronized long prepareFor(long bytes) {
    long end = Header.PAGE + limit;
    long wanted = Math.min(taken + bytes, end);
    try {
      if (region != null && wanted > taken) {
        file.zero(taken, wanted);
        taken = wanted;
      }
    } catch (IOException e) {
      log.debug("{} has no disk space for {} more bytes", path, bytes, e);
    }
    return records.memory().address() + Math.min(taken, end);
  }

  public long get(Word word) {
    long value = records.memory().get(WORD, word.offset);
    VarHandle.acquireFence();
    return value;
  }

  public void set(Word word, long value) {
    VarHandle.releaseFence();
    records.memory().set(WORD, word.offset, value);
    VarHandle.fullFence();
  }

  /**
   * Forces all to the disk, and only then notes there that the file is closed. Calls that are still
   * under way end as at a kill.
   *
   * @throws IllegalStateException while I/O holds a block; it can be called again
   */
  public synchronized void close() {
    if (!mapping.scope().isAlive()) {
      return;
    } else if (region != null) {
      // An Error may have interrupted one.
      new Slide(records).finish();
      mapped.force();
    }
    try {
      mapping.close();
    } finally {
      if (!mapping.scope().isAlive()) {
        noteClosed();
      }
    }
  }

  private void noteClosed() {
    try (file) {
      if (region != null) {
        region = null;
        file.sync();
        file.write(
            0,
            new Header(
                    header.content(),
                    header.seed(),
                    header.capacity(),
                    Header.CLOSED,
                    header.sum(file))
                .bytes());
        file.sync();
      }
    } catch (IOException e) {
      throw failure("close", path, e);
    }
  }

  @Override
  public String toString() {
    return path.toString();
  }
}
