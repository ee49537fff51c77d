package dev.heapsmith.handles.file;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.hash.Hashing;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.Sizes;
import dev.heapsmith.core.Alignments;
import dev.heapsmith.handles.file.HeapFile.Content;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes a file from however it was left to being open. Handles are a program's data, so they refuse
 * and lose nothing. A cache can be filled again, so it gives up entries rather than fail.
 *
 * <pre>
 * the file                                   handles        a cache
 * is of another kind, or a later format      refuse         refuses
 * is of another version of the application                  starts empty
 * may not be whole, or has a bad header      refuse         starts empty
 * has damaged records                        refuse         drops those
 * reaches beyond the limit                   are copied     is copied, as far as it fits
 *   and the disk has no room for the copy    refuse         drops what lies beyond
 * is sparse where the disk cannot fill it    refuse         drops its last entries
 * </pre>
 *
 * <p>A file is <i>whole</i> if it has every store of its last writer: see {@link Origin}. Its
 * <i>extent</i> is the bytes from where blocks may begin to the end of the last one.
 */
public final class Opening {
  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);

  private static final Duration BETWEEN_TRIES_TO_LOCK = Duration.ofMillis(10);

  /** A cache whose disk is too full gives up one of so many parts of its entries at a time. */
  private static final int PARTS_TO_GIVE_UP = 16;

  /** What only the owner of a file's blocks knows about them. */
  public interface Format {
    Content content();

    /** Tells whether a record, which is sound in itself, describes a block of this owner's. */
    boolean isSound(Records records, long address, long size, long name);

    /** Returns what chooses the blocks of a smaller file, in one pass by rising address. */
    Selection select(Records records);
  }

  /** Chooses the blocks that are copied. */
  public interface Selection {
    /** Tells whether to copy a block, with which the copy would have {@code extent} bytes. */
    boolean keeps(long address, long extent);
  }

  private final Path path;
  private final Format format;
  private final boolean isCache;
  private boolean salvages;
  private Duration lockTimeout = Duration.ZERO;
  private long ownerVersion;

  private boolean hasCreated;

  /** The file, if this has created it and nobody else has had it. */
  private @Nullable LockedFile newFile;

  private long blocksFound;
  private long blocksKept;

  public Opening(Path path, Format format) {
    this.path = path;
    this.format = format;
    isCache = format.content() == Content.CACHE;
  }

  public Path path() {
    return path;
  }

  /** Has handles take whatever is left of a file, which must exist. */
  public Opening salvaging() {
    salvages = true;
    return this;
  }

  public Opening waitingFor(Duration lockTimeout) {
    this.lockTimeout = lockTimeout;
    return this;
  }

  /** Names the version of the application; the empty string for none. */
  public Opening ofVersion(String version) {
    ownerVersion = hashOf(version);
    return this;
  }

  /** Returns 0 for no version, and never for another. */
  static long hashOf(String version) {
    return version.isEmpty()
        ? 0
        : Hashing.farmHashFingerprint64().hashString(version, UTF_8).asLong() | 1;
  }

  /** Creates the file or opens it, with no block beyond its heap's limit. */
  public HeapFile open(LongSupplier heapsLimit) {
    try {
      Draft.deleteAbandonedBeside(LockedFile.placeOf(path));
      HeapFile opened = null;
      // A second round opens the smaller copy that the first has put in the file's place.
      while (opened == null) {
        LockedFile file = lock();
        try {
          // Another process may have found the new file first, and filled it.
          newFile = hasCreated && file.length() == Header.PAGE ? file : null;
          opened = openOrReplace(file, heapsLimit);
        } catch (Throwable e) {
          deleteIfNew();
          throw e;
        } finally {
          if (opened == null) {
            file.close();
          }
        }
      }
      return opened;
    } catch (IOException e) {
      throw HeapFile.failure("open", path, e);
    }
  }

  /** Returns how many blocks the open file has. */
  public long blocksKept() {
    return blocksKept;
  }

  /** Returns how many sound blocks the open has dropped, for the limit or the disk. */
  public long blocksDropped() {
    return blocksFound - blocksKept;
  }

  /** Has an open that fails leave the disk as it was. The file must still be locked. */
  public void deleteIfNew() {
    LockedFile file = newFile;
    newFile = null;
    try {
      if (file != null && file.isAtItsPath()) {
        Files.delete(file.path);
      }
    } catch (IOException e) {
      log.debug("{} stays, with no block in it", path, e);
    }
  }

  private void createIfAbsent() throws IOException {
    if (!Files.exists(path) && !salvages) {
      Path place = LockedFile.placeOf(path);
      try (Draft draft = Draft.beside(place)) {
        draft.file.write(0, newHeader().page(), Header.PAGE);
        hasCreated = draft.createAs(place);
      }
    }
  }

  private Header newHeader() {
    return Header.ofNew(format.content(), new SecureRandom().nextLong(), ownerVersion);
  }

  /**
   * Polls, as the system's own wait for a lock can be neither timed nor interrupted. The holder may
   * delete the file meanwhile.
   */
  private LockedFile lock() throws IOException {
    long start = System.nanoTime();
    while (true) {
      createIfAbsent();
      try {
        return LockedFile.open(path, true);
      } catch (NoSuchFileException e) {
        // A file that has gone is created again. One that seems to be there may never open.
        if (salvages || (Files.exists(path) && !pauseBeforeNextTry(start))) {
          throw e;
        }
      } catch (LockedFile.InUse e) {
        if (!pauseBeforeNextTry(start)) {
          throw e;
        }
      }
    }
  }

  /** Returns false, with no pause, if the time is up or the thread is interrupted. */
  private boolean pauseBeforeNextTry(long start) {
    Duration waited = Duration.ofNanos(System.nanoTime() - start);
    if (waited.compareTo(lockTimeout) >= 0 || Thread.currentThread().isInterrupted()) {
      return false;
    }
    LockSupport.parkNanos(BETWEEN_TRIES_TO_LOCK.toNanos());
    return true;
  }

  /** Returns null if it has put a smaller copy in the file's place, which is to be opened next. */
  private @Nullable HeapFile openOrReplace(LockedFile file, LongSupplier heapsLimit)
      throws IOException {
    long limit = heapsLimit.getAsLong();
    Header header = soundHeader(file);
    DiskSpace space = new DiskSpace(file);
    // The heap takes this mapping over, and so finds the pages that the census has read.
    Mapping mapping = Mapping.of(file, header);
    try {
      Census census = census(file, new Records(mapping.view(), header, null));
      if (census.extent() > limit || limit > header.capacity()) {
        // Windows neither replaces nor resizes a file that is mapped.
        mapping.close();
      }
      if (census.extent() > limit && tryToReplace(file, header, space, census.extent(), limit)) {
        return null;
      }
      long extent = takeDiskSpace(file, header, space, census.extent(), limit);
      blocksKept = extent < census.extent() ? eraseBeyond(file, header, extent) : census.blocks();
      Header opened = withCapacity(header, space, extent, limit).opened(Origin.of(file));
      mapping = mapping.isOpen() ? mapping : Mapping.of(file, opened);
      return new HeapFile(file, opened, mapping, space, extent, heapsLimit, format::isSound);
    } catch (Throwable e) {
      mapping.close();
      throw e;
    }
  }

  private Census census(LockedFile file, Records records) throws IOException {
    Census census = Census.of(file, records, format::isSound);
    if (!isCache && !salvages) {
      census.checkUndamaged();
    } else if (census.damaged() > 0) {
      log.warn("{} has {} damaged records, whose blocks are dropped", path, census.damaged());
    }
    // The count of a smaller copy must not replace the original's: the difference was dropped.
    blocksFound = Math.max(blocksFound, census.blocks());
    return census;
  }

  /** Returns the header, after emptying a cache's file that cannot be used. */
  private Header soundHeader(LockedFile file) throws IOException {
    try {
      Header header = Header.read(file);
      Header.check(
          header.content() == format.content(),
          isCache ? "it holds handles, and no cache" : "it holds a cache");
      Header.check(
          !isCache || header.ownerVersion() == ownerVersion,
          "it was written under another version of the application");
      Header.check(file.length() >= header.end(), "it is cut short");
      if (!salvages) {
        checkWhole(file, header);
      }
      if (!header.isClosed()) {
        Header.check(Slide.finish(file, header) || salvages, "its header is damaged");
      }
      return header;
    } catch (IOException e) {
      if (!isCache || !Header.isOurs(file, Content.CACHE)) {
        throw e;
      }
      log.warn("{} starts empty: {}", path, e.getMessage());
      // This header counts no block. The rest of the file stays, and so keeps its disk space.
      Header header = newHeader();
      file.write(0, header.page(), Header.PAGE);
      return header;
    }
  }

  private void checkWhole(LockedFile file, Header header) throws IOException {
    String doubt = header.doubtAbout(file).orElse(null);
    Header.check(
        doubt == null,
        doubt
            + ", so pages may be missing"
            + (isCache ? "" : "; Handles.salvage opens whatever is left"));
    header.checkMarks(file);
  }

  /** Returns false if a cache has to do without the copy. */
  private boolean tryToReplace(
      LockedFile file, Header header, DiskSpace space, long extent, long limit) throws IOException {
    // Handles may lose no block, so a dry run first shows whether all fit.
    long needed = isCache ? 0 : copy(file, header, null);
    if (needed > limit) {
      throw new HeapConfigException(
          "the blocks in %s take %s bytes, and max-size is %s".formatted(path, needed, limit));
    }
    try {
      // On tmpfs, even to read a hole takes space.
      space.takeInUse(header, extent);
      try (Draft draft = FileCopy.draft(file.path, header, copy -> copy(file, header, copy))) {
        draft.replace(file);
      }
      return true;
    } catch (IOException e) {
      String why = "it cannot be copied to fit a max-size of " + limit + ": " + e.getMessage();
      Header.check(isCache && file.isAtItsPath(), why);
      log.warn("{} loses the entries that lie beyond its limit, as {}", path, why);
      return false;
    }
  }

  /** Returns the bytes that the selected blocks take in a copy, and adds them to one if given. */
  private long copy(LockedFile file, Header header, @Nullable FileCopy copy) throws IOException {
    long[] extent = {0};
    try (Arena arena = Arena.ofConfined()) {
      Records records = Records.map(file, header, FileChannel.MapMode.READ_ONLY, arena);
      Selection selection = format.select(records);
      records.scan(
          file,
          header.capacity(),
          (address, size, name) -> {
            long alignment = records.alignmentAt(address);
            long after = FileCopy.extentAfter(extent[0], size, alignment);
            boolean isSound = format.isSound(records, address, size, name);
            if (isSound && selection.keeps(address, after)) {
              extent[0] = after;
              if (copy != null) {
                copy.add(name, size, alignment, records.bytesAfterName(address));
              }
            }
            return isSound;
          },
          _ -> {});
      if (copy != null) {
        copy.setWordsFrom(records);
      }
    }
    return extent[0];
  }

  /** Returns the extent that has disk space: all that was found, unless a cache must cut it. */
  private long takeDiskSpace(
      LockedFile file, Header header, DiskSpace space, long found, long limit) throws IOException {
    long wanted = Math.min(found, limit);
    for (long extent = wanted; ; extent -= Math.ceilDiv(extent, PARTS_TO_GIVE_UP)) {
      if (extent < found) {
        // The blocks that are cut off lose their pages before their marks. If a kill comes in
        // between, this header makes the next open distrust the file.
        header.opened(Origin.UNKNOWN).write(file);
      }
      space.giveBackAbove(header, extent);
      try {
        space.takeInUse(header, extent);
        if (extent < wanted) {
          log.warn("{} keeps {} of its {} bytes, as its disk is full", path, extent, wanted);
        }
        return extent;
      } catch (IOException e) {
        if (!isCache || extent == 0) {
          throw e;
        }
      }
    }
  }

  /** Returns how many blocks are left. */
  private long eraseBeyond(LockedFile file, Header header, long extent) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      Records records = Records.map(file, header, FileChannel.MapMode.READ_WRITE, arena);
      records.scan(file, extent, (_, _, _) -> true, records::erase);
      return Census.of(file, records, format::isSound).blocks();
    }
  }

  /** Grows the file to hold a limit. Returns its new header, which is not yet written. */
  private Header withCapacity(Header header, DiskSpace space, long extent, long limit)
      throws IOException {
    long before = header.capacity();
    if (limit <= before) {
      return header;
    }
    // The marks follow the blocks, and the new ones must not overlap the former, which count until
    // the header is written. The upper bound only prevents an overflow.
    long least = Math.clamp(limit, before + before / Header.CELL, 2 * Header.MOST_CAPACITY);
    Header grown = header.withCapacity(Alignments.up(least, Header.PAGE));
    grown.checkCapacity();
    try {
      space.grow(header, grown, extent);
      return grown;
    } catch (IOException e) {
      if (before == 0) {
        throw e;
      }
      Header.check(
          isCache,
          "it cannot grow from %s to a max-size of %s: %s"
              .formatted(Sizes.format(before), Sizes.format(limit), e.getMessage()));
      log.warn("{} stays at {}: {}", path, Sizes.format(before), e.getMessage());
      return header;
    }
  }
}
