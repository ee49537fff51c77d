package dev.heapsmith.handles.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.hash.Hashing;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * Where a file was opened. What a killed process has stored is sure to be complete only in the
 * system's page cache: so in the same boot, in the same file, and on a disk that has stayed
 * attached. A copy was read while its pages changed, and a disk has only those that were written
 * back.
 *
 * @param boot a hash that names the system's boot
 * @param identity three hashes, each 0 if it is unknown: of the device and the inode, of the file's
 *     time of creation (its birth), and of the attachment of its disk
 */
record Origin(long boot, long identity) {
  /** Matches no file. */
  static final Origin UNKNOWN = new Origin(1, 0);

  private static final long INODE = 0xFFFF_FF00_0000_0000L;
  private static final long BIRTH = 0x0000_00FF_FFFF_0000L;
  private static final long DISK = 0x0000_0000_0000_FFFFL;

  static Origin of(LockedFile file) throws IOException {
    long identity = file.linux == null ? 0 : part(BIRTH, file.linux.birth());
    if (file.isPosix()) {
      Map<String, Object> unix = Files.readAttributes(file.path, "unix:dev,ino");
      identity |= part(INODE, Optional.of(unix.get("dev") + " " + unix.get("ino")));
      identity |= unix.get("dev") instanceof Long device ? part(DISK, attachmentOf(device)) : 0;
    }
    return new Origin(thisBoot(), identity);
  }

  /**
   * Linux has an id for each boot. On macOS, the start time of process 1 serves. Bit 1 is set to
   * keep the hash apart from 0, which means closed, and from {@link #UNKNOWN}.
   */
  private static long thisBoot() {
    return read("/proc/sys/kernel/random/boot_id")
        .or(
            () ->
                ProcessHandle.of(1)
                    .flatMap(first -> first.info().startInstant())
                    .map(Object::toString))
        .map(name -> hash(name) | 2)
        .orElse(UNKNOWN.boot);
  }

  /** Linux numbers each attachment of a disk. For a partition, that is in the folder above. */
  private static Optional<String> attachmentOf(long device) {
    long major = device >>> 8 & 0xFFF;
    long minor = (device & 0xFF) | (device >>> 12 & 0xF_FF00);
    String folder = "/sys/dev/block/" + major + ":" + minor;
    return read(folder + "/diskseq").or(() -> read(folder + "/../diskseq"));
  }

  private static Optional<String> read(String file) {
    try {
      return Optional.of(Files.readString(Path.of(file)));
    } catch (IOException notOnThisSystem) {
      return Optional.empty();
    }
  }

  /** Hashes a fact into the bits of a mask. The result is 0 only if the fact is unknown. */
  private static long part(long mask, Optional<?> fact) {
    return fact.map(it -> (hash(it.toString()) & mask) | Long.lowestOneBit(mask)).orElse(0L);
  }

  private static long hash(String text) {
    return Hashing.farmHashFingerprint64().hashString(text, ISO_8859_1).asLong();
  }

  /** Returns why a file that was left open here may not be whole, if there is a reason. */
  Optional<String> doubtAbout(LockedFile file) throws IOException {
    Origin now = of(file);
    if (boot == UNKNOWN.boot) {
      return Optional.of("it was not closed properly");
    } else if (boot != now.boot) {
      return Optional.of("the system has gone down since it was last open");
    } else if (LongStream.of(INODE, BIRTH, DISK).anyMatch(mask -> differs(now, mask))
        // A writer that could not read the birth could not keep up the heartbeat either.
        || ((identity & BIRTH) != 0 && Heartbeat.isBehind(file))) {
      return Optional.of("it was copied while it was open, or its disk was detached");
    }
    return Optional.empty();
  }

  private boolean differs(Origin other, long mask) {
    long own = identity & mask;
    long others = other.identity & mask;
    return own != 0 && others != 0 && own != others;
  }
}
