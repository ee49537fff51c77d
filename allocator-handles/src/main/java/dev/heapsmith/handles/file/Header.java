package dev.heapsmith.handles.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.heapsmith.Sizes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Optional;
import java.util.zip.CRC32C;

/**
 * The start of a heap's file, and where the rest lies. It is replaced by one write, which no kill
 * cuts in two.
 *
 * @param seed random, and fixed for the file's life
 * @param capacity the bytes for blocks
 * @param boot while the file is open, {@link Origin#boot}; {@link #CLOSED} once closed
 * @param proof while it is open, {@link Origin#identity}; once closed, the checksum of the owner's
 *     two words and the marks
 * @param ownerVersion a hash of the version of the application that has made the file, or 0
 */
record Header(
    HeapFile.Content content, long seed, long capacity, long boot, long proof, long ownerVersion) {
  static final int PAGE = 4096;
  static final int VERSION = 1;

  /** The checksum of the bytes before it lies here. */
  static final int OWN_SUM = 48;

  /** The offset of the owner's two words ({@link HeapFile.Word}), which change by a store each. */
  static final int WORDS = 64;

  static final int WORDS_END = WORDS + 2 * Long.BYTES;

  /** See {@link Slide}. */
  static final int SLIDE = 88;

  /** See {@link Heartbeat}. */
  static final int HEARTBEAT = 128;

  /** A mark stands for this many bytes, in which one block starts at most. */
  static final int CELL = 32;

  static final long MOST_CAPACITY = 1L << 40;

  private static final long CLOSED = 0;
  private static final byte[] MAGIC = "\211HEAPSM\n".getBytes(ISO_8859_1);
  private static final int FORMAT = 8;
  private static final int CONTENT = 12;
  private static final int SEED = 16;
  private static final int OWNER_VERSION = 112;

  /** Returns that of a closed file with no room for blocks. */
  static Header ofNew(HeapFile.Content content, long seed, long ownerVersion) {
    return new Header(content, seed, 0, CLOSED, 0, ownerVersion);
  }

  static boolean hasMagic(byte[] start) {
    return start.length >= MAGIC.length
        && Arrays.equals(start, 0, MAGIC.length, MAGIC, 0, MAGIC.length);
  }

  static Header read(LockedFile file) throws IOException {
    byte[] bytes = startOf(file);
    check(hasMagic(bytes), "it is not a heap's file");
    check(bytes.length == PAGE, "it is cut short");
    ByteBuffer in = littleEndian(bytes);
    check(
        in.getInt(FORMAT) == VERSION,
        "it has version "
            + Integer.toUnsignedString(in.getInt(FORMAT))
            + " of the format, and this release reads "
            + VERSION);
    // The header is encoded again and compared, which verifies its checksum too.
    Header header =
        parse(bytes, in.getInt(CONTENT) == 0 ? HeapFile.Content.HANDLES : HeapFile.Content.CACHE);
    check(
        Arrays.equals(header.page(), 0, WORDS, bytes, 0, WORDS)
            && Long.compareUnsigned(header.capacity, MOST_CAPACITY) <= 0
            && header.capacity % PAGE == 0,
        "its header is damaged");
    return header;
  }

  /**
   * Tells whether a file, however damaged, is known to be of this format and of a given content:
   * its first bytes say so, as far as it has any, or its checksum does though one of their bits is
   * flipped. No other file is ever overwritten.
   */
  static boolean isOurs(LockedFile file, HeapFile.Content content) throws IOException {
    byte[] found = startOf(file);
    byte[] expected = parse(Arrays.copyOf(found, PAGE), content).page();
    int prefix = Math.min(found.length, SEED);
    BitSet flipped = BitSet.valueOf(Arrays.copyOf(found, WORDS));
    flipped.xor(BitSet.valueOf(Arrays.copyOf(expected, WORDS)));
    return Arrays.equals(found, 0, prefix, expected, 0, prefix) || flipped.cardinality() == 1;
  }

  private static byte[] startOf(LockedFile file) throws IOException {
    byte[] bytes = new byte[(int) Math.min(file.length(), PAGE)];
    file.read(0, bytes, bytes.length);
    return bytes;
  }

  private static Header parse(byte[] page, HeapFile.Content content) {
    ByteBuffer in = littleEndian(page).position(SEED);
    return new Header(
        content, in.getLong(), in.getLong(), in.getLong(), in.getLong(), in.getLong(OWNER_VERSION));
  }

  static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  static void check(boolean holds, String otherwise) throws IOException {
    if (!holds) {
      throw new IOException(otherwise);
    }
  }

  /** Returns a file's first page, with nothing in the owner's words. */
  byte[] page() {
    byte[] page = new byte[PAGE];
    ByteBuffer out = littleEndian(page);
    out.put(MAGIC).putInt(VERSION).putInt(content == HeapFile.Content.HANDLES ? 0 : 1);
    out.putLong(seed).putLong(capacity).putLong(boot).putLong(proof);
    CRC32C sum = new CRC32C();
    sum.update(page, 0, OWN_SUM);
    out.putLong(sum.getValue()).putLong(OWNER_VERSION, ownerVersion);
    return page;
  }

  /** Writes what lies before the owner's words. */
  void write(LockedFile file) throws IOException {
    file.write(0, page(), WORDS);
  }

  Header withCapacity(long bytes) {
    return new Header(content, seed, bytes, boot, proof, ownerVersion);
  }

  Header opened(Origin origin) {
    return new Header(content, seed, capacity, origin.boot(), origin.identity(), ownerVersion);
  }

  /** Returns the header with which a file, as it is now, counts as closed. */
  Header closed(LockedFile file) throws IOException {
    CRC32C sum = new CRC32C();
    LockedFile.Reader add = (_, bytes, count) -> sum.update(bytes, 0, count);
    file.read(WORDS, WORDS_END, add);
    file.read(marks(), end(), add);
    return new Header(content, seed, capacity, CLOSED, sum.getValue(), ownerVersion);
  }

  boolean isClosed() {
    return boot == CLOSED;
  }

  /** Returns why the file may not be as its last writer left it, if there is a reason. */
  Optional<String> doubtAbout(LockedFile file) throws IOException {
    return isClosed() ? Optional.empty() : new Origin(boot, proof).doubtAbout(file);
  }

  /** Throws if the file was closed, and its marks or its owner's words have changed since. */
  void checkMarks(LockedFile file) throws IOException {
    check(!isClosed() || capacity == 0 || equals(closed(file)), "its marks are damaged");
  }

  void checkCapacity() throws IOException {
    check(capacity <= MOST_CAPACITY, "a file holds " + Sizes.format(MOST_CAPACITY) + " at most");
  }

  /** Returns the offset of the marks, which follow the blocks. */
  long marks() {
    return PAGE + capacity;
  }

  /** Returns the offset at which the marks end, and so the file's length. */
  long end() {
    return marks() + capacity / CELL;
  }
}
