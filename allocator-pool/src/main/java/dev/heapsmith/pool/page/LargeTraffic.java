package dev.heapsmith.pool.page;

import dev.heapsmith.HeapConfig;

/**
 * Decides when large blocks get slots. A range has the exact size and can grow in place, but takes
 * the heap's lock. A slot is cached by its thread, but idle ones of each size may double the heap.
 * So slots are for a heap that keeps turning its large blocks over, and is far from its limit.
 * Races only delay a decision.
 */
final class LargeTraffic {
  private static final int TURNOVERS = 32;
  private static final int MIN_BLOCKS = 2048;
  private static final int ROOM_DIVISOR = 8;

  private boolean isAllowed;
  private long bytes;
  private int blocks;
  private boolean hasGoneOn;
  private volatile boolean isHeavy;

  void configure(HeapConfig config) {
    isAllowed =
        config.isChunkSizeAuto()
            && config.minAllocSize() <= SizeClasses.TABLE_LIMIT
            && config.largeBlocks() == HeapConfig.LargeBlocks.RETAINED
            && !config.purgeDelay().isZero();
    end();
  }

  boolean isHeavy() {
    return isHeavy;
  }

  /** Like {@link #isHeavy}, for a request that will then take a slot. */
  boolean admits() {
    if (isHeavy && !hasGoneOn) {
      hasGoneOn = true;
    }
    return isHeavy;
  }

  /** Takes note of a range that could have been a slot. */
  void noteRange(long size, long reservedBytes, long capacity) {
    bytes += size;
    if (++blocks >= MIN_BLOCKS && bytes / TURNOVERS > reservedBytes) {
      isHeavy = isAllowed && isRoomy(reservedBytes, capacity);
    }
  }

  void noteGrowth(long reservedBytes, long capacity) {
    if (!isRoomy(reservedBytes / 2, capacity)) {
      end();
    }
  }

  private static boolean isRoomy(long reservedBytes, long capacity) {
    return reservedBytes <= (capacity - SizeClasses.LARGEST_SLOT * 16) / ROOM_DIVISOR;
  }

  void noteTick() {
    if (!hasGoneOn) {
      end();
    }
    hasGoneOn = false;
  }

  void end() {
    isHeavy = false;
    bytes = 0;
    blocks = 0;
  }
}
