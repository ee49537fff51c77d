package dev.heapsmith.bench.peers;

import static com.google.common.base.Preconditions.checkState;
import static dev.heapsmith.cli.replay.CAllocator.MEMORY;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import dev.heapsmith.core.sync.OutOfLine;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A yardstick for small blocks: an allocator that checks each free and each write as {@code slab}
 * does, and does nothing else. It serves one thread, counts nothing, and never gives memory back or
 * moves it to another size. So its stacks of free blocks never spill.
 */
final class YardstickSlots implements Slots {
  private static final long BYTES = 256 << 20;
  private static final int GRANULE_SHIFT = 4;
  private static final int CELL_SHIFT = 12;
  private static final int PAGE_BYTES = 16 << 10;
  private static final int CLASSES = 256;
  private static final int LARGEST_IN_TABLE = 32 << 10;
  private static final byte LIVE = 1;

  /** With this mask the compiler knows an address to lie in the segment, and drops that check. */
  private static final long ADDRESS_BITS = (1L << 56) - 1;

  private static final long START = reserve(BYTES);

  /** For each 4 KiB: the size of its blocks, and in the low byte their class. */
  private static final long CELLS = reserve((BYTES >> CELL_SHIFT) * Long.BYTES);

  /** For each 16 bytes: whether a live block starts there. */
  private static final long MARKS = reserve(BYTES >> GRANULE_SHIFT);

  private static final byte[] CLASS_BY_GRANULES = new byte[(LARGEST_IN_TABLE >> GRANULE_SHIFT) + 1];

  private static final AtomicLong USED_BYTES = new AtomicLong();

  static {
    for (int granules = 1; granules < CLASS_BY_GRANULES.length; granules++) {
      CLASS_BY_GRANULES[granules] = (byte) computeClass(granules << GRANULE_SHIFT);
    }
  }

  private final Thread owner = Thread.currentThread();
  private final OutOfLine refill = new OutOfLine(size -> carve((int) size));
  private final long[] addresses;

  /** By class: the count of its free blocks, and then their addresses. It has room for all. */
  private final long[][] stacks = new long[CLASSES][1];

  YardstickSlots(int count) {
    addresses = new long[count];
  }

  private static long reserve(long bytes) {
    return Arena.global().allocate(bytes, PAGE_BYTES).address();
  }

  /** Returns the bytes between classes: 16 up to 256, and then an eighth of a doubling. */
  private static int stepAt(int size) {
    return Math.max(1 << GRANULE_SHIFT, Integer.highestOneBit(size - 1) >> 3);
  }

  private static int computeClass(int size) {
    int doublings = Integer.numberOfTrailingZeros(stepAt(size)) - GRANULE_SHIFT;
    return 8 * doublings + Math.ceilDiv(size, stepAt(size));
  }

  private static int classOf(int size) {
    return size <= LARGEST_IN_TABLE
        ? CLASS_BY_GRANULES[(size + 15) >> GRANULE_SHIFT]
        : computeClass(size);
  }

  private static long cellOf(long address) {
    return (CELLS + ((address - START) >>> CELL_SHIFT) * Long.BYTES) & ADDRESS_BITS;
  }

  private static long markOf(long address) {
    return (MARKS + ((address - START) >>> GRANULE_SHIFT)) & ADDRESS_BITS;
  }

  /** Cuts a new page into blocks for an empty stack, and allocates one of them. */
  private long carve(int size) {
    int sizeClass = classOf(size);
    long stride = (long) Math.ceilDiv(size, stepAt(size)) * stepAt(size);
    long bytes = Math.ceilDiv(stride, PAGE_BYTES) * PAGE_BYTES;
    long page = START + USED_BYTES.getAndAdd(bytes);
    checkState(page + bytes <= START + BYTES, "the yardstick is full");
    for (long address = page; address < page + bytes; address += 1 << CELL_SHIFT) {
      MEMORY.set(JAVA_LONG_UNALIGNED, cellOf(address), stride << Byte.SIZE | sizeClass);
    }
    long[] stack = new long[stacks[sizeClass].length + (int) (bytes / stride)];
    for (long block = bytes / stride - 1; block >= 0; block--) {
      stack[(int) ++stack[0]] = page + block * stride;
    }
    stacks[sizeClass] = stack;
    return malloc(size);
  }

  private long malloc(int size) {
    checkState(owner == Thread.currentThread());
    long[] stack = stacks[classOf(size)];
    long count = stack[0];
    if (count == 0) {
      return refill.apply(size);
    }
    long address = stack[(int) count];
    stack[0] = count - 1;
    MEMORY.set(JAVA_BYTE, markOf(address), LIVE);
    return address;
  }

  /** Returns the cell of a block, or throws unless a live one starts at the address. */
  private static long cellOfLive(long address) {
    checkState(
        ((address - START) & (-BYTES | 15)) == 0 && MEMORY.get(JAVA_BYTE, markOf(address)) == LIVE);
    return MEMORY.get(JAVA_LONG_UNALIGNED, cellOf(address));
  }

  private void keep(int slot, long address) {
    MEMORY.set(
        JAVA_BYTE,
        (address + Objects.checkIndex(0, cellOfLive(address) >>> Byte.SIZE)) & ADDRESS_BITS,
        (byte) 1);
    addresses[slot] = address;
  }

  @Override
  public void allocate(int slot, int size) {
    keep(slot, malloc(size));
  }

  @Override
  public void resize(int slot, int size) {
    long address = addresses[slot];
    long oldSize = cellOfLive(address) >>> Byte.SIZE;
    if (size > oldSize) {
      long target = malloc(size);
      MemorySegment.copy(MEMORY, address, MEMORY, target, oldSize);
      free(slot);
      address = target;
    }
    keep(slot, address);
  }

  @Override
  public void free(int slot) {
    checkState(owner == Thread.currentThread());
    long address = addresses[slot];
    long[] stack = stacks[(int) cellOfLive(address) & (CLASSES - 1)];
    stack[(int) ++stack[0]] = address;
    MEMORY.set(JAVA_BYTE, markOf(address), (byte) 0);
  }
}
