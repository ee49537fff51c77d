package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Bulk;
import java.lang.foreign.MemorySegment;

/**
 * A view of one key and value in their block.
 *
 * <pre>
 * header     key's length: 32 | EXPIRES | value's length: 31
 * deadline   milliseconds since 1970, only if it EXPIRES
 * key        padded to eight bytes, so that a pinned value is aligned
 * value
 * trailer    only under expireAfterAccess: see {@link Lifetimes}
 * </pre>
 *
 * @param offset of the header in the memory
 * @param deadlineIfUndated what holds if the block has no deadline: see {@link Lifetimes}
 */
record Entry(MemorySegment memory, long offset, long header, long deadlineIfUndated) {
  static final long NEVER = Long.MAX_VALUE;
  static final int LONGEST_KEY = 0xFFFF;
  static final int LONGEST_VALUE = Integer.MAX_VALUE - 8;

  private static final long EXPIRES = 1L << 31;

  static Entry at(MemorySegment memory, long offset, long deadlineIfUndated) {
    return new Entry(memory, offset, memory.get(JAVA_LONG_UNALIGNED, offset), deadlineIfUndated);
  }

  static long headerOf(int keyLength, int valueLength, long deadline) {
    return (long) keyLength << Integer.SIZE | (deadline == NEVER ? 0 : EXPIRES) | valueLength;
  }

  /** Returns the bytes from the header to the end of the value. */
  static long sizeOf(long header) {
    return valueOffset(header) + (header & Integer.MAX_VALUE);
  }

  private static long keyOffset(long header) {
    return (header & EXPIRES) == 0 ? Long.BYTES : 2 * Long.BYTES;
  }

  private static long valueOffset(long header) {
    return keyOffset(header) + Alignments.up(header >>> Integer.SIZE, Long.BYTES);
  }

  void write(long deadline, byte[] key, MemorySegment value) {
    memory.set(JAVA_LONG_UNALIGNED, offset, header);
    if (deadline != NEVER) {
      setDeadline(deadline);
    }
    MemorySegment.copy(key, 0, memory, JAVA_BYTE, keyStart(), key.length);
    Bulk.copy(value, 0, memory, offset + valueOffset(header), value.byteSize());
  }

  /** Tells whether a header that may be anything describes an entry of at most some bytes. */
  boolean fitsIn(long bytes) {
    return fits(header, bytes);
  }

  static boolean fits(long header, long bytes) {
    return header >>> Integer.SIZE <= LONGEST_KEY && sizeOf(header) <= bytes;
  }

  long deadline() {
    return isDated() ? memory.get(JAVA_LONG_UNALIGNED, offset + Long.BYTES) : deadlineIfUndated;
  }

  boolean isDated() {
    return (header & EXPIRES) != 0;
  }

  /** Changes the deadline of an entry that is dated. */
  void setDeadline(long deadline) {
    memory.set(JAVA_LONG_UNALIGNED, offset + Long.BYTES, deadline);
  }

  long trailer() {
    return memory.get(JAVA_LONG_UNALIGNED, offset + sizeOf(header));
  }

  void setTrailer(long deadline) {
    memory.set(JAVA_LONG_UNALIGNED, offset + sizeOf(header), deadline);
  }

  /** Returns that of the header. */
  long address() {
    return memory.address() + offset;
  }

  MemorySegment bytesAfterHeader(int trailerBytes) {
    return memory.asSlice(offset + Long.BYTES, sizeOf(header) - Long.BYTES + trailerBytes);
  }

  long keyStart() {
    return offset + keyOffset(header);
  }

  int keyLength() {
    return (int) (header >>> Integer.SIZE);
  }

  /** Returns the bytes of the key and the value. */
  long size() {
    return keyLength() + (header & Integer.MAX_VALUE);
  }

  boolean hasKey(byte[] key) {
    return keyLength() == key.length
        && MemorySegment.mismatch(
                memory,
                keyStart(),
                keyStart() + key.length,
                MemorySegment.ofArray(key),
                0,
                key.length)
            < 0;
  }

  byte[] copyOfKey() {
    return copy(keyStart(), keyLength());
  }

  byte[] copyOfValue() {
    return copy(offset + valueOffset(header), (int) header & Integer.MAX_VALUE);
  }

  private byte[] copy(long from, int length) {
    byte[] bytes = new byte[length];
    MemorySegment.copy(memory, JAVA_BYTE, from, bytes, 0, length);
    return bytes;
  }

  MemorySegment value() {
    return memory.asSlice(offset + valueOffset(header), header & Integer.MAX_VALUE);
  }
}
