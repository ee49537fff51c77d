package dev.heapsmith.handles.file;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.source.LinuxFile;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.AsynchronousFileChannel;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A file that one holder has at a time. All reads and writes go through {@link RandomAccessFile},
 * as an interrupt would close a channel.
 *
 * <p>On Linux the lock is that of a {@link LinuxFile}. Elsewhere, and without native access, it is
 * the JDK's. On POSIX that one ends when the process closes any descriptor of the file, so a second
 * open must fail before it has one.
 */
final class LockedFile implements Closeable {
  /** Bytes are read and written in pieces of this size. */
  static final int PIECE = 64 * 1024;

  private static final byte[] ZEROS = new byte[PIECE];

  /** By {@link #keyOf}, which is the same for all the paths of a file. */
  @GuardedBy("LockedFile.class")
  private static final Map<Object, LockedFile> OPEN = new HashMap<>();

  /** Files that another class loader has locked. To close one would end that lock. */
  @GuardedBy("LockedFile.class")
  private static final Map<Object, RandomAccessFile> KEPT = new HashMap<>();

  /** Says that another holder has the file. */
  static final class InUse extends IOException {
    private static final long serialVersionUID = 1;

    InUse(String process) {
      super("it is open in " + process);
    }
  }

  /** Is shown some of a file's bytes, which began at a position. */
  interface Reader {
    void accept(long position, byte[] bytes, int count) throws IOException;
  }

  /** With no link in it. */
  final Path path;

  /** Null where the lock is the JDK's. */
  final @Nullable LinuxFile linux;

  private final Object key;
  private final RandomAccessFile file;

  private LockedFile(Path path, Object key, RandomAccessFile file, @Nullable LinuxFile linux) {
    this.path = path;
    this.key = key;
    this.file = file;
    this.linux = linux;
  }

  static synchronized LockedFile open(Path given, boolean toWrite) throws IOException {
    Path path = given.toRealPath();
    while (true) {
      LockedFile locked = lock(path, keyOf(path), toWrite);
      boolean isCurrent = false;
      try {
        // The last holder may have put a smaller copy in the file's place before it let go.
        isCurrent = locked.isAtItsPath();
      } finally {
        if (!isCurrent) {
          locked.close();
        }
      }
      if (isCurrent) {
        return locked;
      }
    }
  }

  /** Returns where the file of a path lies or is to be created, which a link may say. */
  static Path placeOf(Path path) throws IOException {
    // Of a circle of links, neither "exists" nor "notExists" holds.
    if (Files.isSymbolicLink(path) && Files.notExists(path)) {
      return placeOf(path.resolveSibling(Files.readSymbolicLink(path)));
    }
    return Files.isSymbolicLink(path) ? path.toRealPath() : path;
  }

  boolean isAtItsPath() throws IOException {
    return key.equals(keyOf(path));
  }

  private static Object keyOf(Path path) throws IOException {
    BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
    Header.check(attributes.isRegularFile(), "it is no regular file");
    return attributes.fileKey() != null ? attributes.fileKey() : path;
  }

  static synchronized LockedFile lock(Path path, Object key, boolean toWrite) throws IOException {
    if (OPEN.containsKey(key)) {
      throw new InUse("this process");
    }
    LinuxFile linux = LinuxFile.open(path, toWrite);
    RandomAccessFile file;
    try {
      // Mode "rw" would create a file that has just been deleted. By descriptor there is no race.
      Path existing =
          linux != null && Files.exists(linux.path()) ? linux.path() : path.toRealPath();
      file =
          KEPT.containsKey(key)
              ? KEPT.remove(key)
              : new RandomAccessFile(existing.toFile(), toWrite ? "rw" : "r");
    } catch (IOException e) {
      try (linux) {
        throw e;
      }
    }
    LockedFile locked = new LockedFile(path, key, file, linux);
    OPEN.put(key, locked);
    try {
      if (linux != null
          ? !linux.tryLock()
          : file.getChannel().tryLock(0, Long.MAX_VALUE, !toWrite) == null) {
        throw new InUse("another process, or under another class loader");
      }
      return locked;
    } catch (OverlappingFileLockException e) {
      OPEN.remove(key);
      KEPT.put(key, file);
      throw new InUse("this process");
    } catch (IOException | RuntimeException e) {
      locked.close();
      throw e;
    }
  }

  long length() throws IOException {
    return file.length();
  }

  synchronized void setLength(long bytes) throws IOException {
    file.setLength(bytes);
  }

  /** Maps the file's first bytes. */
  MemorySegment map(FileChannel.MapMode mode, long bytes, Arena arena) throws IOException {
    boolean interrupted = Thread.interrupted();
    try {
      return file.getChannel().map(mode, 0, bytes, arena);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  synchronized void read(long position, byte[] bytes, int count) throws IOException {
    file.seek(position);
    file.readFully(bytes, 0, count);
  }

  /** Reads a range, a piece at a time. */
  void read(long from, long to, Reader reader) throws IOException {
    byte[] piece = new byte[Math.clamp(to - from, 0, PIECE)];
    for (long position = from; position < to; position += PIECE) {
      int count = (int) Math.min(to - position, PIECE);
      read(position, piece, count);
      reader.accept(position, piece, count);
    }
  }

  synchronized void write(long position, byte[] bytes, int count) throws IOException {
    file.seek(position);
    file.write(bytes, 0, count);
  }

  void zero(long from, long to) throws IOException {
    for (long position = from; position < to; position += PIECE) {
      write(position, ZEROS, (int) Math.min(to - position, PIECE));
    }
  }

  void sync() throws IOException {
    file.getFD().sync();
  }

  /** Forces the file's name to the disk. */
  void syncFolder() throws IOException {
    Path folder = path.resolveSibling(".");
    if (!isPosix() || !Files.isReadable(folder)) {
      return; // It cannot be opened.
    }
    // Unlike a FileChannel, this one is not closed by an interrupt.
    try (AsynchronousFileChannel channel = AsynchronousFileChannel.open(folder)) {
      channel.force(true);
    }
  }

  /**
   * Closes the file on Windows, which renames or deletes no file that is open. So it also refuses
   * that if another has opened the file since.
   */
  void allowRenameOrDelete() throws IOException {
    if (!isPosix()) {
      close();
    }
  }

  boolean isPosix() {
    return path.getFileSystem().supportedFileAttributeViews().contains("posix");
  }

  @Override
  public void close() throws IOException {
    close(this);
  }

  private static synchronized void close(LockedFile locked) throws IOException {
    if (OPEN.remove(locked.key, locked)) {
      try (LinuxFile _ = locked.linux) {
        locked.file.close();
      }
    }
  }
}
