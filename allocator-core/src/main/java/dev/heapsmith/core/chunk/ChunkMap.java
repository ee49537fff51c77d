package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Finds the chunk that holds an address, in constant time, whatever the chunks' sizes and places.
 *
 * <p>A chunk is hashed under each of the 4 to 17 cells that it touches, in a grid whose cell size
 * suits it. A lookup tries each grid in use, which is nearly always one or two.
 *
 * <p>Changes need the heap's lock. A lookup without it may miss, but finds no wrong chunk.
 */
final class ChunkMap {

  private static final int RECENT_SHIFT = 16;

  private final int[] chunksByShift = new int[Long.SIZE];
  private long shiftsInUse;
  private @Nullable HeldChunk[] slots = new HeldChunk[16];
  private int[] hashes = new int[16];
  private int entries;

  /** Where a lookup in each 64 KiB last ended, modulo the length. Races do no harm. */
  private int[] recent = new int[16];

  @Nullable HeldChunk find(long address) {
    @Nullable HeldChunk[] table = slots;
    int[] ends = recent;
    HeldChunk last =
        table[ends[(int) (address >>> RECENT_SHIFT) & (ends.length - 1)] & (table.length - 1)];
    return last != null && last.contains(address) ? last : search(address);
  }

  private @Nullable HeldChunk search(long address) {
    @Nullable HeldChunk[] table = slots;
    int mask = table.length - 1;
    for (long shifts = shiftsInUse; shifts != 0; shifts &= shifts - 1) {
      int shift = Long.numberOfTrailingZeros(shifts);
      for (int i = hash(address >>> shift, shift); ; i++) {
        HeldChunk chunk = table[i & mask];
        if (chunk == null) {
          break;
        } else if (chunk.contains(address)) {
          int[] ends = recent;
          ends[(int) (address >>> RECENT_SHIFT) & (ends.length - 1)] = i;
          return chunk;
        }
      }
    }
    return null;
  }

  void add(HeldChunk chunk) {
    if (4 * (entries + 17) > slots.length) {
      grow();
    }

    int shift = shiftOf(chunk);
    for (long cell = chunk.start() >>> shift; cell <= (chunk.end() - 1) >>> shift; cell++) {
      insert(slots, hashes, chunk, hash(cell, shift));
      entries++;
    }
    chunksByShift[shift]++;
    shiftsInUse |= 1L << shift;
  }

  void remove(HeldChunk chunk) {

    int shift = shiftOf(chunk);
    for (long cell = chunk.start() >>> shift; cell <= (chunk.end() - 1) >>> shift; cell++) {
      delete(chunk, hash(cell, shift));
      entries--;
    }
    if (--chunksByShift[shift] == 0) {
      shiftsInUse &= ~(1L << shift);
    }
  }

  private static int shiftOf(HeldChunk chunk) {
    return Math.max(0, 61 - Long.numberOfLeadingZeros(chunk.size())) & ~1;
  }

  private static int hash(long cell, int shift) {
    return (int) (((cell + shift) * 0x9E3779B97F4A7C15L) >>> 32);
  }

  private static void insert(
      @Nullable HeldChunk[] table, int[] tableHashes, HeldChunk chunk, int hash) {
    int mask = table.length - 1;
    int i = hash & mask;
    while (table[i] != null) {
      i = (i + 1) & mask;
    }
    table[i] = chunk;
    tableHashes[i] = hash;
  }

  private void delete(HeldChunk chunk, int hash) {
    int mask = slots.length - 1;
    int i = hash & mask;
    while (slots[i] != chunk || hashes[i] != hash) {
      i = (i + 1) & mask;
    }
    slots[i] = null;
    // The rest of the run may have been placed past the slot that is now empty.
    for (i = (i + 1) & mask; slots[i] != null; i = (i + 1) & mask) {
      HeldChunk moved = requireNonNull(slots[i]);
      slots[i] = null;
      insert(slots, hashes, moved, hashes[i]);
    }
  }

  private void grow() {
    @Nullable HeldChunk[] table = new HeldChunk[Math.max(128, 2 * slots.length)];
    int[] tableHashes = new int[table.length];
    for (int i = 0; i < slots.length; i++) {
      HeldChunk chunk = slots[i];
      if (chunk != null) {
        insert(table, tableHashes, chunk, hashes[i]);
      }
    }
    recent = new int[table.length];
    slots = table;
    hashes = tableHashes;
  }
}
