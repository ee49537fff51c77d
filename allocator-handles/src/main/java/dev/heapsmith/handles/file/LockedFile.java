package dev.heapsmith.handles.file;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.HashMap;
import java.util.Map;
import java.util.zip.Checksum;

/**
 * A file that one holder has at a time. All reads and writes go through {@link RandomAccessFile},
 * as an interrupt would close a channel, and so end the lock.
 */
final class LockedFile implements Closeable {
  private static final byte[] ZEROS = new byte[64 * 1024];

  /**
   * By the system's name for each file. On POSIX, closing any descriptor of a file ends the
   * process's lock on it. So a second open must fail before it has one.
   */
  @GuardedBy("LockedFile.class")
  private static final Map<Object, RandomAccessFile> OPEN = new HashMap<>();

  /** Those that met the lock of another copy of this class, and so can never be closed. */
  @GuardedBy("LockedFile.class")
  private static final Map<Object, RandomAccessFile> KEPT = new HashMap<>();

  private final Object key;
  private final RandomAccessFile file;

  private LockedFile(Object key, RandomAccessFile file) {
    this.key = key;
    this.file = file;
  }

  /** Gives a path some contents, whole or not at all, unless it has a file by then. */
  static void create(Path path, byte[] contents) throws IOException {
    // A temporary file is its owner's alone.
    Path draft = Files.createTempFile(path.toAbsolutePath().getParent(), "heapsmith", ".new");
    try {
      try (RandomAccessFile file = new RandomAccessFile(draft.toFile(), "rws")) {
        file.write(contents);
      }
      // A rename would replace a file that has appeared meanwhile.
      Files.createLink(path, draft);
    } catch (FileAlreadyExistsException ignored) {
      // That one is opened.
    } finally {
      Files.delete(draft);
    }
  }

  static synchronized LockedFile open(Path path, boolean toWrite) throws IOException {
    BasicFileAttributes attributes = Files.readAttributes(path, BasicFileAttributes.class);
    Object key = attributes.fileKey() != null ? attributes.fileKey() : path.toRealPath();
    if (!attributes.isRegularFile()) {
      throw new IOException("it is no regular file");
    } else if (OPEN.containsKey(key)) {
      throw new IOException("it is open in this process");
    }
    RandomAccessFile file =
        KEPT.containsKey(key)
            ? KEPT.remove(key)
            : new RandomAccessFile(path.toFile(), toWrite ? "rw" : "r");
    try {
      if (file.getChannel().tryLock(0, Long.MAX_VALUE, !toWrite) == null) {
        throw new IOException("it is open in another process");
      }
    } catch (OverlappingFileLockException e) {
      KEPT.put(key, file);
      throw new IOException("it is open in this process", e);
    } catch (IOException | RuntimeException e) {
      file.close();
      throw e;
    }
    OPEN.put(key, file);
    return new LockedFile(key, file);
  }

  long length() throws IOException {
    return file.length();
  }

  /** Maps the file's first bytes, and makes it as long. */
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

  synchronized void write(long position, byte[] bytes) throws IOException {
    file.seek(position);
    file.write(bytes);
  }

  /**
   * Writes zeros, which takes disk space now: a store to a mapping could not report that it is
   * full.
   */
  synchronized void zero(long from, long to) throws IOException {
    file.seek(from);
    for (long left = to - from; left > 0; left -= ZEROS.length) {
      file.write(ZEROS, 0, (int) Math.min(left, ZEROS.length));
    }
  }

  /** Adds some of the file's bytes to a checksum. */
  void sum(Checksum checksum, long from, long to) throws IOException {
    byte[] piece = new byte[ZEROS.length];
    for (long position = from; position < to; position += piece.length) {
      int count = (int) Math.min(to - position, piece.length);
      read(position, piece, count);
      checksum.update(piece, 0, count);
    }
  }

  void sync() throws IOException {
    file.getFD().sync();
  }

  @Override
  public void close() throws IOException {
    close(key, file);
  }

  private static synchronized void close(Object key, RandomAccessFile file) throws IOException {
    OPEN.remove(key, file);
    file.close();
  }
}
