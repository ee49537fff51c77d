package dev.heapsmith.handles.file;

import static dev.heapsmith.handles.file.Records.WORD;
import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.handles.FileInUseException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.VarHandle;
import java.nio.file.Path;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A file from the moment that its header says "open" until it says "closed". */
public final class HeapFile implements AutoCloseable {
  /** Whose blocks a file holds. */
  public enum Content {
    HANDLES,
    CACHE
  }

  /**
   * The words that the owner keeps in the header. The first two are for handles, and the others for
   * a cache, so their places overlap. {@code docs/files.md} says what each holds.
   */
  public enum Word {
    ROOT(0),
    GENERATIONS(1),
    DEADLINE_OF_UNDATED(0),
    USUAL_LIFETIME(1),
    /** It lies behind the note of a {@link Slide} and the owner's version, in no checksum. */
    CLOCK_LEAD(7);

    final int offset;

    Word(int index) {
      offset = Header.WORDS + index * Long.BYTES;
    }
  }

  private static final Logger log = LoggerFactory.getLogger(HeapFile.class);

  private final LockedFile file;
  private final Header header;
  private final Mapping mapping;
  private final Records records;
  private final Heartbeat heartbeat;
  private final FileSource source;
  private final Census.Check check;
  private final long extent;

  /** Why the file can never count as closed. */
  @GuardedBy("this")
  private @Nullable IOException fault;

  @GuardedBy("this")
  private boolean isClosed;

  /**
   * Writes the header that says "open". The file must have disk space for its marks and for {@code
   * extent} bytes of blocks.
   */
  HeapFile(
      LockedFile file,
      Header header,
      Mapping mapping,
      DiskSpace space,
      long extent,
      LongSupplier limit,
      Census.Check check)
      throws IOException {
    this.file = file;
    this.header = header;
    this.extent = extent;
    this.mapping = mapping;
    this.check = check;
    Slide.forget(file);
    heartbeat = new Heartbeat(file);
    header.write(file);
    // The disk must say "open" before any block changes, or a crash could leave a torn file that
    // says "closed". Only this page is forced, as a kill may have left all the others dirty.
    mapping.original().asSlice(0, Header.PAGE).force();
    Tripwire tripwire = new Tripwire(file, mapping, this::leaveOverwritten);
    records = new Records(mapping.view(), header, tripwire);
    source = new FileSource(file, header, records, space, extent, limit);
    heartbeat.start();
  }

  static UncheckedIOException failure(String verb, Path path, IOException cause) {
    boolean isInUse = cause instanceof LockedFile.InUse;
    String message =
        "cannot %s %s: %s"
            .formatted(
                verb,
                path,
                isInUse || cause.getClass() == IOException.class ? cause.getMessage() : cause);
    return isInUse
        ? new FileInUseException(message, cause)
        : new UncheckedIOException(message, cause);
  }

  public long seed() {
    return header.seed();
  }

  /** Returns the bytes from where blocks may begin to the end of the last one, at the open. */
  public long extent() {
    return extent;
  }

  public Records records() {
    return records;
  }

  public FileSource source() {
    return source;
  }

  /** Shows the blocks by rising address, and erases those that are damaged or refused. */
  public void restore(Records.Visitor visitor) {
    try {
      records.scan(
          file,
          extent,
          (address, size, name) ->
              check.isSound(records, address, size, name) && visitor.visit(address, size, name),
          records::erase);
    } catch (IOException e) {
      throw failure("open", file.path, e);
    }
  }

  public long get(Word word) {
    long value = records.memory().get(WORD, word.offset);
    records.confirm();
    return value;
  }

  /** Sets a word that no other thread reads meanwhile. Unlike a store, this needs no disk space. */
  public void write(Word word, long value) {
    try {
      file.write(word.offset, Header.littleEndian(new byte[8]).putLong(value).array(), Long.BYTES);
    } catch (IOException e) {
      throw failure("write", file.path, e);
    }
  }

  /** Sets a word by one store. */
  public void set(Word word, long value) {
    source.prepareHeader();
    records.confirm();
    VarHandle.releaseFence();
    records.memory().set(WORD, word.offset, value);
    VarHandle.fullFence();
  }

  /** Keeps all further calls away from what the other program has written. */
  private synchronized void leaveOverwritten() {
    if (fault == null && !isClosed) {
      fail(new IOException("another program has written over it while it was open"));
      log.error("{} is lost: another program has written over it while it was open", this);
    }
    source.close();
    try {
      mapping.close();
    } catch (IllegalStateException e) {
      log.debug("{} stays mapped, as I/O holds a block", this, e);
    }
  }

  /**
   * Has the next open distrust the file. The system forgets a page that it has failed to write, and
   * a backup that was restored over this file may have received our last stores.
   */
  private synchronized void fail(IOException cause) {
    fault = cause;
    try {
      Header.read(file).opened(Origin.UNKNOWN).write(file);
    } catch (IOException e) {
      cause.addSuppressed(e);
    }
  }

  /**
   * Forces all to the disk, and only then notes there that the file is closed. Calls that are still
   * under way end as at a kill.
   *
   * @throws IllegalStateException while I/O holds a block; it can be called again
   * @throws UncheckedIOException if the file cannot be made whole on the disk. Its lock ends, but
   *     it does not count as closed, and each further call throws too.
   */
  @Override
  public synchronized void close() {
    if (!isClosed) {
      source.close();
      if (mapping.isOpen()) {
        force();
      }
      mapping.close();
      isClosed = true;
      noteClosed();
    }
    if (fault != null) {
      throw failure("close", file.path, fault);
    }
  }

  private synchronized void force() {
    try {
      // The length first, as a read of the mapping faults while the file is empty.
      if (file.length() < header.end() || !records.isIntact()) {
        leaveOverwritten();
      } else {
        mapping.original().force();
      }
    } catch (UncheckedIOException e) {
      fail(requireNonNull(e.getCause()));
    } catch (IOException e) {
      fail(e);
    }
  }

  private synchronized void noteClosed() {
    heartbeat.stop();
    try (file) {
      try {
        if (fault == null) {
          file.sync();
          file.syncFolder();
          header.closed(file).write(file);
          heartbeat.noteClosed();
          file.sync();
        }
      } catch (IOException e) {
        fail(e);
      }
    } catch (IOException e) {
      fault = e;
    }
  }

  @Override
  public String toString() {
    return file.path.toString();
  }
}
