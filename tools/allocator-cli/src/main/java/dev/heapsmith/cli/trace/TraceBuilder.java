package dev.heapsmith.cli.trace;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Arrays;

/** Collects operations on blocks that a file knows by id or address. */
final class TraceBuilder {
  private final int maxOperations;
  private final LongMap slotById = new LongMap();
  private byte[] kinds = new byte[1024];
  private int[] slots = new int[1024];
  private long[] sizes = new long[1024];
  private int operations;

  /** By slot: the size of a live block, or else the next unused slot. */
  private long[] slotSizes = new long[1024];

  private int slotCount = Trace.NULL_SLOT + 1;
  private int unusedSlot = Trace.NULL_SLOT;
  private long liveBlocks;
  private long liveBytes;
  private long peakBytes;
  private int peakOperation;
  private long skippedFrees;
  private long skippedLines;

  TraceBuilder(int maxOperations) {
    this.maxOperations = maxOperations;
  }

  boolean isLive(long id) {
    return slotById.get(id) != LongMap.ABSENT;
  }

  void allocate(long id, long size, long alignment) {
    int slot = newSlot();
    slotById.put(id, slot);
    liveBlocks++;
    add((byte) Long.numberOfTrailingZeros(alignment), slot, size);
  }

  /** Reallocates a live block, which may get a new id. */
  void reallocate(long id, long newId, long size) {
    int slot = (int) slotById.remove(id);
    slotById.put(newId, slot);
    add(Trace.REALLOC, slot, size);
  }

  /** Gives a live block another id, which is no operation. */
  void rename(long id, long newId) {
    slotById.put(newId, slotById.remove(id));
  }

  boolean isEmpty() {
    return operations == 0;
  }

  void free(long id) {
    int slot = (int) slotById.remove(id);
    add(Trace.FREE, slot, 0);
    liveBlocks--;
    slotSizes[slot] = unusedSlot;
    unusedSlot = slot;
  }

  void freeNull() {
    add(Trace.FREE, Trace.NULL_SLOT, 0);
  }

  void skipFree() {
    skippedFrees++;
  }

  void skipLine() {
    skippedLines++;
  }

  private int newSlot() {
    int slot = unusedSlot;
    if (slot != Trace.NULL_SLOT) {
      unusedSlot = (int) slotSizes[slot];
      slotSizes[slot] = 0;
      return slot;
    } else if (slotCount == slotSizes.length) {
      slotSizes = Arrays.copyOf(slotSizes, 2 * slotCount);
    }
    return slotCount++;
  }

  private void add(byte kind, int slot, long size) {
    checkArgument(
        operations < maxOperations, "the trace passes the limit of %s operations", maxOperations);
    long others = liveBytes - slotSizes[slot];
    checkArgument(others + size >= 0, "the live bytes pass 2^63");
    if (operations == kinds.length) {
      int length = Math.min(maxOperations, operations + operations / 2);
      kinds = Arrays.copyOf(kinds, length);
      slots = Arrays.copyOf(slots, length);
      sizes = Arrays.copyOf(sizes, length);
    }
    kinds[operations] = kind;
    slots[operations] = slot;
    sizes[operations] = size;
    slotSizes[slot] = size;
    liveBytes = others + size;
    if (liveBytes > peakBytes) {
      peakBytes = liveBytes;
      peakOperation = operations;
    }
    operations++;
  }

  Trace build() {
    return new Trace(
        new Trace.Summary(
            operations,
            slotCount,
            peakBytes,
            peakOperation,
            liveBlocks,
            liveBytes,
            skippedFrees,
            skippedLines),
        Arrays.copyOf(kinds, operations),
        Arrays.copyOf(slots, operations),
        Arrays.copyOf(sizes, operations));
  }
}
