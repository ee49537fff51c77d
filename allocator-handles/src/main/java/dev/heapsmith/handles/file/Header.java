package dev.heapsmith.handles.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.hash.Hashing;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * The start of a heap's file, and where the rest lies. It is replaced by one write, which no kill
 * cuts in two.
 *
 * @param seed random, and fixed for the file's life
 * @param capacity the bytes for blocks
 * @param boot names the run of the system in which the file was opened; {@link #CLOSED} once closed
 * @param checksum of the owner's words and the marks, once closed
 */
record Header(HeapFile.Content content, long seed, long capacity, long boot, long checksum) {
  static final int PAGE = 4096;
  static final int VERSION = 1;
  static final long CLOSED = 0;

  /** The owner's two words lie here, and change by a store each. */
  static final int WORDS = 64;

  static final int WORDS_END = WORDS + 2 * Long.BYTES;

  /**
   * The words that the checksums leave out: see {@link HeapFile#reachesBeyond} and {@link Slide}.
   */
  static final int REACH = WORDS_END;

  static final int SLIDE = REACH + Long.BYTES;

  /** A mark stands for this many bytes, in which one block starts at most. */
  static final int CELL = 32;

  static final long MOST_CAPACITY = 1L << 40;

  private static final byte[] MAGIC = "\211HEAPSM\n".getBytes(ISO_8859_1);
  private static final int SUMMED = 48;
  private static final long UNKNOWN_BOOT = 1;

  static boolean hasMagic(byte[] start) {
    return start.length >= MAGIC.length
        && Arrays.equals(start, 0, MAGIC.length, MAGIC, 0, MAGIC.length);
  }

  static Header read(LockedFile file) throws IOException {
    byte[] bytes = new byte[(int) Math.min(file.length(), PAGE)];
    file.read(0, bytes, bytes.length);
    check(hasMagic(bytes), "it is not a heap's file");
    check(bytes.length == PAGE, "it is cut short");
    ByteBuffer in = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN).position(MAGIC.length);
    int version = in.getInt();
    check(
        version == VERSION,
        "it has version "
            + Integer.toUnsignedString(version)
            + " of the format, and this release reads "
            + VERSION);
    HeapFile.Content content = in.getInt() == 0 ? HeapFile.Content.HANDLES : HeapFile.Content.CACHE;
    Header header = new Header(content, in.getLong(), in.getLong(), in.getLong(), in.getLong());
    check(
        Arrays.equals(header.bytes(), 0, WORDS, bytes, 0, WORDS)
            && Long.compareUnsigned(header.capacity, MOST_CAPACITY) <= 0
            && header.capacity % PAGE == 0,
        "its header is damaged");
    check(file.length() >= header.end(), "it is cut short");
    return header;
  }

  static void check(boolean holds, String otherwise) throws IOException {
    if (!holds) {
      throw new IOException(otherwise);
    }
  }

  /** Returns what lies before the owner's words. */
  byte[] bytes() {
    ByteBuffer out = ByteBuffer.allocate(WORDS).order(ByteOrder.LITTLE_ENDIAN);
    out.put(MAGIC).putInt(VERSION).putInt(content == HeapFile.Content.HANDLES ? 0 : 1);
    out.putLong(seed).putLong(capacity).putLong(boot).putLong(checksum);
    CRC32C sum = new CRC32C();
    sum.update(out.array(), 0, SUMMED);
    return out.putLong(sum.getValue()).array();
  }

  long marks() {
    return PAGE + capacity;
  }

  long end() {
    return marks() + capacity / CELL;
  }

  /** Returns the checksum that the file has now. */
  long sum(LockedFile file) throws IOException {
    CRC32C sum = new CRC32C();
    file.sum(sum, WORDS, WORDS_END);
    file.sum(sum, marks(), end());
    return sum.getValue();
  }

  /** Tells whether the page cache that had the file's last changes may have been lost. */
  boolean mayLackPages() {
    return boot != CLOSED && (boot == UNKNOWN_BOOT || boot != thisBoot());
  }

  /** Linux has a name for each of its runs. On macOS, the first process is as old as the run. */
  static long thisBoot() {
    try {
      return Files.readString(Path.of("/proc/sys/kernel/random/boot_id"))
          .transform(Header::bootNamed);
    } catch (IOException notLinux) {
      return ProcessHandle.of(1)
          .flatMap(first -> first.info().startInstant())
          .map(start -> bootNamed(start.toString()))
          .orElse(UNKNOWN_BOOT);
    }
  }

  private static long bootNamed(String name) {
    return Hashing.farmHashFingerprint64().hashString(name, ISO_8859_1).asLong() | 2;
  }
}
