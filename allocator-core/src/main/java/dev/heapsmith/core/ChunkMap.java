package dev.heapsmith.core;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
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
  private final Set<Chunk> chunks = Collections.newSetFromMap(new IdentityHashMap<>());
  private final int[] chunksByShift = new int[Long.SIZE];
  private long shiftsInUse;
  private @Nullable Chunk[] slots = new Chunk[16];
  private int[] hashes = new int[16];
  private int entries;

  /**
   * Where the last lookup ended. One call makes several, mostly for one chunk. Races do no harm.
   */
  private int lastSlot;

  @Nullable Chunk find(long address) {
    @Nullable Chunk[] table = slots;
    Chunk last = table[lastSlot & (table.length - 1)];
    return last != null && last.contains(address) ? last : search(address);
  }

  private @Nullable Chunk search(long address) {
    @Nullable Chunk[] table = slots;
    int mask = table.length - 1;
    for (long shifts = shiftsInUse; shifts != 0; shifts &= shifts - 1) {
      int shift = Long.numberOfTrailingZeros(shifts);
      for (int i = hash(address >>> shift, shift); ; i++) {
        Chunk chunk = table[i & mask];
        if (chunk == null) {
          break;
        } else if (chunk.contains(address)) {
          lastSlot = i;
          return chunk;
        }
      }
    }
    return null;
  }

  void add(Chunk chunk) {
    if (4 * (entries + 17) > slots.length) {
      grow();
    }
    chunks.add(chunk);
    int shift = shiftOf(chunk);
    for (long cell = chunk.start() >>> shift; cell <= (chunk.end() - 1) >>> shift; cell++) {
      insert(slots, hashes, chunk, hash(cell, shift));
      entries++;
    }
    chunksByShift[shift]++;
    shiftsInUse |= 1L << shift;
  }

  void remove(Chunk chunk) {
    chunks.remove(chunk);
    int shift = shiftOf(chunk);
    for (long cell = chunk.start() >>> shift; cell <= (chunk.end() - 1) >>> shift; cell++) {
      delete(chunk, hash(cell, shift));
      entries--;
    }
    if (--chunksByShift[shift] == 0) {
      shiftsInUse &= ~(1L << shift);
    }
  }

  /** Returns a live view, in no order. */
  Set<Chunk> all() {
    return chunks;
  }

  private static int shiftOf(Chunk chunk) {
    return Math.max(0, 61 - Long.numberOfLeadingZeros(chunk.size())) & ~1;
  }

  private static int hash(long cell, int shift) {
    return (int) (((cell + shift) * 0x9E3779B97F4A7C15L) >>> 32);
  }

  private static void insert(@Nullable Chunk[] table, int[] tableHashes, Chunk chunk, int hash) {
    int mask = table.length - 1;
    int i = hash & mask;
    while (table[i] != null) {
      i = (i + 1) & mask;
    }
    table[i] = chunk;
    tableHashes[i] = hash;
  }

  private void delete(Chunk chunk, int hash) {
    int mask = slots.length - 1;
    int i = hash & mask;
    while (slots[i] != chunk || hashes[i] != hash) {
      i = (i + 1) & mask;
    }
    slots[i] = null;
    // The rest of the run may have been placed past the slot that is now empty.
    for (i = (i + 1) & mask; slots[i] != null; i = (i + 1) & mask) {
      Chunk moved = requireNonNull(slots[i]);
      slots[i] = null;
      insert(slots, hashes, moved, hashes[i]);
    }
  }

  private void grow() {
    @Nullable Chunk[] table = new Chunk[Math.max(128, 2 * slots.length)];
    int[] tableHashes = new int[table.length];
    for (int i = 0; i < slots.length; i++) {
      Chunk chunk = slots[i];
      if (chunk != null) {
        insert(table, tableHashes, chunk, hashes[i]);
      }
    }
    slots = table;
    hashes = tableHashes;
  }
}
