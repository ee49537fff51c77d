package dev.heapsmith.cache;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;

import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.store.Store;
import java.lang.foreign.MemorySegment;

/**
 * Reads that only start a cache miss early, so that it overlaps another. A call on a large cache is
 * little else than such misses, and Java has no instruction for this.
 */
final class Prefetch {
  /** Only there so that the compiler keeps the reads. */
  @SuppressWarnings("UnusedVariable")
  private static int coincidences;

  /** So many keys are looked up together. The misses of more would not overlap. */
  static final int BATCH = 32;

  private static final int SELDOM = 0x9E3779B9;
  private static final int LINE = 64;
  private static final int SMALLEST_PAGE = 4096;

  private Prefetch() {}

  static void at(MemorySegment memory, long offset) {
    if (memory.get(JAVA_INT_UNALIGNED, offset & -Integer.BYTES) == SELDOM) {
      coincidences++;
    }
  }

  /**
   * Fetches the slots of some hashes, and then their entries. Each loop is short, so its misses
   * overlap.
   */
  static void entries(long[] hashes, int count, Index index, Store store) {
    long[] addresses = new long[count];
    try {
      for (int i = 0; i < count; i++) {
        addresses[i] = index.shardOf(hashes[i]).slot(Shard.home(Links.tagOf(hashes[i])));
      }
      for (int i = 0; i < count; i++) {
        addresses[i] = addresses[i] == 0 ? 0 : index.shardOf(hashes[i]).likelyAddress(hashes[i]);
      }
      for (long address : addresses) {
        if (address != 0) {
          MemorySegment memory = store.around(address);
          at(memory, address - memory.address());
          after(memory, address);
        }
      }
    } catch (InvalidBlockException | IllegalStateException | IndexOutOfBoundsException ignored) {
      // A shard has moved, or an entry has been freed. The lookups that follow cope with that.
    }
  }

  /**
   * Fetches what the eviction of some entries will read: their keys, and the heap's records of
   * them.
   */
  static void blocks(long[] addresses, Store store) {
    try {
      for (long address : addresses) {
        MemorySegment memory = store.around(address);
        at(memory, address - memory.address());
      }
      for (long address : addresses) {
        long _ = store.sizeIfLive(address);
      }
    } catch (InvalidBlockException | IllegalStateException | IndexOutOfBoundsException ignored) {
      // An entry has been freed.
    }
  }

  /** Fetches the two lines after a block's first, within its page, which is sure to be mapped. */
  static void after(MemorySegment memory, long address) {
    long last =
        Math.min(
            memory.byteSize() - Integer.BYTES, (address | (SMALLEST_PAGE - 1)) - memory.address());
    at(memory, Math.min(last, address - memory.address() + LINE));
    at(memory, Math.min(last, address - memory.address() + 2 * LINE));
  }
}
