package dev.heapsmith.handles.file;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.heapsmith.core.Alignments;
import dev.heapsmith.core.source.Bits;
import dev.heapsmith.core.source.Posix;
import dev.heapsmith.core.source.Tabled;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The blocks of a mapped file: their marks, and the two words that each begins with.
 *
 * <pre>
 * record   check: 20 | log of the alignment: 4 | size: 40
 * name     the owner's: a handle's key, or the header of a cache's entry
 * </pre>
 *
 * <p>Neither says where the block lies, so they move with its bytes.
 */
public final class Records {
  /** Where a block's name lies. */
  public static final int NAME = Long.BYTES;

  /** The bytes of the record and the name. */
  public static final int LEAD = 2 * Long.BYTES;

  /** A mapping is aligned only to a page, so no larger alignment would outlast a restart. */
  public static final int MOST_ALIGNMENT = Header.PAGE;

  private static final int SIZE_BITS = 40;
  static final int CHECK_SHIFT = SIZE_BITS + 4;
  static final long MIXER = 0x9E3779B97F4A7C15L;

  /** The mark of a block's {@link Header#CELL}. Bit 0 is set if it starts in the upper half. */
  private static final byte MARK = 0x5A;

  static final ValueLayout.OfLong WORD =
      ByteOrder.nativeOrder() == ByteOrder.LITTLE_ENDIAN
          ? JAVA_LONG
          : JAVA_LONG.withOrder(ByteOrder.LITTLE_ENDIAN);

  /** Is shown a block. Returns false if it is not sound, or not wanted. */
  public interface Visitor {
    boolean visit(long address, long size, long name);
  }

  private final MemorySegment memory;

  /**
   * The segment for single words: the mapping, or all of memory if {@link #needsNoScope}. Then no
   * access notices a close, so {@link #confirm} must follow.
   */
  private final MemorySegment direct;

  private final Header header;
  private final long base;
  private final long seed;

  /** Where the mark of address 0 would lie. */
  private final long markOfZero;

  /** Null unless the file is a heap's source. */
  private final @Nullable Tripwire tripwire;

  Records(MemorySegment memory, Header header, @Nullable Tripwire tripwire) {
    this.tripwire = tripwire;
    this.memory = memory;
    direct = memory.isMapped() ? memory : Posix.EVERYTHING;
    this.header = header;
    base = memory.address();
    seed = header.seed();
    markOfZero = base + header.marks() - (base + Header.PAGE) / Header.CELL;
  }

  /** Maps a file for one pass over its blocks. */
  static Records map(LockedFile file, Header header, FileChannel.MapMode mode, Arena arena)
      throws IOException {
    return new Records(file.map(mode, header.end(), arena), header, null);
  }

  /** Returns the bytes that a block of a size takes up. */
  public static long footprint(long size) {
    return Math.max(
        Header.CELL, Alignments.up(Math.min(size, Alignments.MAX_SIZE), Alignments.GRANULE));
  }

  public long firstAddress() {
    return base + Header.PAGE;
  }

  /** Returns all of the file. */
  public MemorySegment memory() {
    return memory;
  }

  /**
   * Tells whether the file's addresses stay mapped for as long as this is reachable: see {@link
   * Tabled#view}.
   */
  public boolean needsNoScope() {
    return !memory.isMapped();
  }

  /**
   * Throws {@link IllegalStateException} unless the calling thread's accesses so far have reached
   * the file, and no other program has written over it.
   */
  public void confirm() {
    // Closing the scope fences every thread. So it is enough that the compiler keeps this check
    // last, and HotSpot moves no access across a fence of any kind.
    VarHandle.acquireFence();
    if (tripwire != null && !isIntact()) {
      throw tripwire.trip();
    }
  }

  /** Tells whether {@link #confirm} would return. */
  public boolean isIntact() {
    return tripwire == null || tripwire.isIntact(direct);
  }

  private long wordAt(long address) {
    return Bits.get(direct, WORD, Long.BYTES, address);
  }

  private void setWord(long address, long word) {
    Bits.set(direct, WORD, Long.BYTES, address, word);
  }

  public long nameAt(long address) {
    return wordAt(address + NAME);
  }

  public long sizeAt(long address) {
    return wordAt(address) & ((1L << SIZE_BITS) - 1);
  }

  public long alignmentAt(long address) {
    return 1L << (wordAt(address) >>> SIZE_BITS & 0xF);
  }

  MemorySegment bytesAfterName(long address) {
    return memory.asSlice(address - base + LEAD, sizeAt(address) - LEAD);
  }

  static long recordOf(long seed, long size, long alignment, long name) {
    long facts = size | (long) Long.numberOfTrailingZeros(alignment) << SIZE_BITS;
    long mixed = (name ^ seed) * MIXER;
    long check = (((mixed ^ (mixed >>> Integer.SIZE)) + facts) * MIXER) >>> CHECK_SHIFT;
    return (check << CHECK_SHIFT) | facts;
  }

  /** Tells whether the two words at an address agree, and allow a block there. */
  boolean isDescribed(long address) {
    long alignment = alignmentAt(address);
    return wordAt(address) == recordOf(seed, sizeAt(address), alignment, nameAt(address))
        && alignment <= MOST_ALIGNMENT
        && address % alignment == 0;
  }

  /** Gives a block that has its name a size, by one store. The size counts from the record. */
  public void describe(long address, long size, long alignment) {
    long record = recordOf(seed, size, alignment, nameAt(address));
    VarHandle.storeStoreFence();
    setWord(address, record);
    VarHandle.storeStoreFence();
    confirm();
  }

  long markAddress(long address) {
    return markOfZero + Long.divideUnsigned(address, Header.CELL);
  }

  private static byte markOf(long address) {
    return (byte) (MARK | ((address & Alignments.GRANULE) == 0 ? 0 : 1));
  }

  /** Gives a block its name and its size, and has it exist. */
  public void create(long address, long name, long size, long alignment) {
    setWord(address + NAME, name);
    setWord(address, recordOf(seed, size, alignment, name));
    mark(address);
  }

  /** Has a described block exist. */
  public void mark(long address) {
    setMark(address, markOf(address));
  }

  /** Ends a block, whose memory may be used again afterwards. */
  public void erase(long address) {
    setMark(address, (byte) 0);
  }

  // A kill keeps whatever was stored, so the order of the stores is all that matters.
  private void setMark(long address, byte mark) {
    VarHandle.storeStoreFence();
    Bits.set(direct, JAVA_BYTE, Byte.BYTES, markAddress(address), mark);
    VarHandle.storeStoreFence();
    confirm();
  }

  /**
   * Moves the mark of a block that has been copied, if it has one. A kill in here leaves two equal
   * blocks, of which the next open drops one.
   */
  public void move(long from, long to) {
    if (memory.get(JAVA_BYTE, markAddress(from) - base) != 0) {
      mark(to);
      erase(from);
    }
  }

  /**
   * Shows the blocks that are sound and end within some bytes, by rising address. Any other mark,
   * and that of a block which the visitor refuses, goes to {@code refused}.
   *
   * <p>The marks are read from the file. Through the mapping they would all become resident, and on
   * tmpfs a hole among them would take space.
   */
  void scan(LockedFile file, long bytes, Visitor visitor, LongConsumer refused) throws IOException {
    long end = firstAddress() + Math.min(bytes, header.capacity());
    long[] previousEnd = {firstAddress()};
    file.read(
        header.marks(),
        header.end(),
        (position, piece, count) -> {
          ByteBuffer words = Header.littleEndian(piece);
          for (int at = 0; at < count; at += Long.BYTES) {
            // Eight marks at a time, skipping the bytes that are 0.
            for (long marks = words.getLong(at); marks != 0; ) {
              int shift = Long.numberOfTrailingZeros(marks) & -Byte.SIZE;
              byte mark = (byte) (marks >>> shift);
              marks &= ~(0xFFL << shift);
              long cell = position - header.marks() + at + shift / Byte.SIZE;
              long address = firstAddress() + cell * Header.CELL + (mark & 1L) * Alignments.GRANULE;
              if (mark == markOf(address)
                  && address >= previousEnd[0]
                  && isBlockWithin(address, end)
                  && visitor.visit(address, sizeAt(address), nameAt(address))) {
                previousEnd[0] = address + footprint(sizeAt(address));
              } else {
                refused.accept(address);
              }
            }
          }
        });
  }

  private boolean isBlockWithin(long address, long end) {
    return address < end && isDescribed(address) && footprint(sizeAt(address)) <= end - address;
  }
}
