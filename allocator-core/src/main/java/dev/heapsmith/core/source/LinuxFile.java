package dev.heapsmith.core.source;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A descriptor of a file, for those calls of Linux that the JDK does not make. The numbers are
 * those of x86-64 and AArch64.
 */
public final class LinuxFile implements AutoCloseable {
  private static final int O_RDWR = 2;
  private static final int O_CLOEXEC = 0x8_0000;
  private static final int F_OFD_GETLK = 36;
  private static final int F_OFD_SETLK = 37;
  private static final short F_RDLCK = 0;
  private static final short F_WRLCK = 1;
  private static final short F_UNLCK = 2;
  private static final int SIZEOF_FLOCK = 32;
  private static final int ENXIO = 6;
  private static final int SEEK_DATA = 3;
  private static final int SEEK_HOLE = 4;
  private static final int FALLOC_FL_PUNCH_HOLE_KEEP_SIZE = 0x2 | 0x1;
  private static final int AT_EMPTY_PATH = 0x1000;
  private static final int STATX_BTIME = 0x800;
  private static final int SIZEOF_STATX = 256;
  private static final int OFFSETOF_BTIME = 80;

  private final int descriptor;
  private final boolean toWrite;

  private LinuxFile(int descriptor, boolean toWrite) {
    this.descriptor = descriptor;
    this.toWrite = toWrite;
  }

  /** Returns null off Linux, without native access, and if the file cannot be opened. */
  public static @Nullable LinuxFile open(Path path, boolean toWrite) {
    if (!Posix.AVAILABLE || !Posix.LINUX) {
      return null;
    }
    Charset ofNames = Charset.forName(System.getProperty("sun.jnu.encoding"));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocateFrom(JAVA_BYTE, (path + "\0").getBytes(ofNames));
      int flags = O_CLOEXEC | (toWrite ? O_RDWR : 0);
      int descriptor = (int) Posix.call(Posix.find("open"), name.address(), flags, 0, 0, 0);
      return descriptor < 0 ? null : new LinuxFile(descriptor, toWrite);
    }
  }

  /** Returns a path that leads to this very file, even once it is deleted, if /proc is mounted. */
  public Path path() {
    return Path.of("/proc/self/fd/" + descriptor);
  }

  /**
   * Locks the file, unless another has a lock on it. This lock belongs to the descriptor. The JDK's
   * belongs to the process, and ends when that closes any descriptor of the file. The two kinds
   * exclude each other.
   */
  public boolean tryLock() throws IOException {
    boolean isLocked = lock(F_OFD_SETLK, toWrite ? F_WRLCK : F_RDLCK);
    if (!isLocked && !lock(F_OFD_GETLK, F_WRLCK)) {
      throw new IOException("its file system has no locks");
    }
    return isLocked;
  }

  private boolean lock(int command, short type) {
    try (Arena arena = Arena.ofConfined()) {
      // The other fields are zero, which stands for all of the file.
      MemorySegment flock = arena.allocate(SIZEOF_FLOCK, Long.BYTES);
      flock.set(JAVA_SHORT, 0, type);
      return (int) call("fcntl", command, flock.address(), 0) == 0;
    }
  }

  /**
   * Returns the first offset from a given one on that has no disk space, or else the file's end; or
   * {@link Long#MAX_VALUE} if the system cannot tell.
   */
  public long nextHole(long from) {
    long found = call("lseek", from, SEEK_HOLE, 0);
    return found < 0 ? Long.MAX_VALUE : found;
  }

  /**
   * Returns the first offset from a given one on that is in no hole, or {@link Long#MAX_VALUE} if
   * there is none.
   *
   * @throws IOException if the system cannot tell, as data must never pass for a hole
   */
  public long nextData(long from) throws IOException {
    long found = call("lseek", from, SEEK_DATA, 0);
    if (found < 0) {
      // Only now, as it takes long to link a call that keeps errno.
      found = Errno.call(Posix.find("lseek"), descriptor, from, SEEK_DATA);
    }
    if (found < 0 && found != -ENXIO) {
      throw new IOException("the search for its data has failed with errno " + -found);
    }
    return found < 0 ? Long.MAX_VALUE : found;
  }

  /** Gives a range's disk space back, if the file system can. It then reads as zero. */
  public void punchHole(long from, long to) {
    call("fallocate", FALLOC_FL_PUNCH_HOLE_KEEP_SIZE, from, to - from);
  }

  /**
   * Returns when the file was made, if that is kept. The JDK would give its last change instead.
   */
  public Optional<Instant> birth() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment statx = arena.allocate(SIZEOF_STATX, Long.BYTES);
      long noName = arena.allocateFrom("").address();
      Posix.syscall(332, 291, descriptor, noName, AT_EMPTY_PATH, STATX_BTIME, statx.address());
      return (statx.get(JAVA_INT, 0) & STATX_BTIME) == 0
          ? Optional.empty()
          : Optional.of(
              Instant.ofEpochSecond(
                  statx.get(JAVA_LONG, OFFSETOF_BTIME),
                  statx.get(JAVA_INT, OFFSETOF_BTIME + Long.BYTES)));
    }
  }

  /** Returns the number in an extended attribute, or 0 if there is none. */
  public long attribute(String name) {
    return callOnAttribute("fgetxattr", name, 0);
  }

  /** Sets an extended attribute to a number, if the file system has those. */
  public void setAttribute(String name, long number) {
    long _ = callOnAttribute("fsetxattr", name, number);
  }

  private long callOnAttribute(String function, String name, long number) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment value = arena.allocateFrom(JAVA_LONG, number);
      call(function, arena.allocateFrom(name).address(), value.address(), Long.BYTES);
      return value.get(JAVA_LONG, 0);
    }
  }

  private long call(String function, long a, long b, long c) {
    return Posix.call(Posix.find(function), descriptor, a, b, c, 0);
  }

  /** Is to be called once, and last. */
  @Override
  public void close() {
    // A child process that is starting shares the descriptor for a moment, and would keep the lock.
    lock(F_OFD_SETLK, F_UNLCK);
    call("close", 0, 0, 0);
  }
}
