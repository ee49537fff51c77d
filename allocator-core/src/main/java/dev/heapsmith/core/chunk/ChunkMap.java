package dev.heapsmith.core.chunk;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one way from an address to its chunk, and through that to its page or range. The chunks are
 * kept sorted, and recent answers are remembered by address.
 */
final class ChunkMap {
  private static final int RECENT_SHIFT = 16;
  private static final int MOST_RECENT_PER_CHUNK = 64;

  // These change under the lock. A reader without it may miss a chunk while they shift. It finds no
  // wrong one, as it checks the chunk itself. HotSpot orders all of a constructor's stores, if one
  // is to a final field, before the object is shared.
  private @Nullable HeldChunk[] sorted = new HeldChunk[8];
  private int count;

  /** By address, modulo the length. Any reader may write here, for the same reason. */
  private @Nullable HeldChunk[] recent = new HeldChunk[MOST_RECENT_PER_CHUNK];

  @GuardedBy("this")
  private long bytes;

  /** Returns the chunk that holds an address if it was asked for lately, or else null. */
  @Nullable HeldChunk findRecent(long address) {
    @Nullable HeldChunk[] table = recent;
    HeldChunk chunk = table[indexIn(table, address)];
    return chunk != null && chunk.contains(address) && chunk.inMap ? chunk : null;
  }

  @Nullable HeldChunk find(long address) {
    HeldChunk chunk = findRecent(address);
    chunk = chunk != null ? chunk : search(address);
    return chunk != null ? chunk : searchUnderLock(address);
  }

  private synchronized @Nullable HeldChunk searchUnderLock(long address) {
    return search(address);
  }

  private @Nullable HeldChunk search(long address) {
    @Nullable HeldChunk[] chunks = sorted;
    int index = countUpTo(chunks, address) - 1;
    HeldChunk chunk = index < 0 ? null : chunks[index];
    if (chunk == null || !chunk.contains(address) || !chunk.inMap) {
      return null;
    }
    @Nullable HeldChunk[] table = recent;
    table[indexIn(table, address)] = chunk;
    return chunk;
  }

  private static int indexIn(@Nullable HeldChunk[] table, long address) {
    return (int) (address >>> RECENT_SHIFT) & (table.length - 1);
  }

  /** Returns how many chunks start at or below an address. */
  private int countUpTo(@Nullable HeldChunk[] chunks, long address) {
    int low = 0;
    for (int high = Math.min(count, chunks.length); low < high; ) {
      int middle = (low + high) >>> 1;
      HeldChunk chunk = chunks[middle];
      if (chunk != null && chunk.start() <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  /**
   * Adds a chunk, or returns false if it overlaps another. On a full Java heap it changes nothing.
   */
  synchronized boolean add(HeldChunk chunk) {
    int index = countUpTo(sorted, chunk.end() - 1);
    if (index > 0 && requireNonNull(sorted[index - 1]).end() > chunk.start()) {
      return false;
    }
    if (count == sorted.length) {
      sorted = Arrays.copyOf(sorted, 2 * count);
    }
    if (recent.length
        < Math.min((2 * bytes) >>> RECENT_SHIFT, (long) MOST_RECENT_PER_CHUNK * count)) {
      recent = new HeldChunk[2 * recent.length];
    }
    System.arraycopy(sorted, index, sorted, index + 1, count++ - index);
    sorted[index] = chunk;
    bytes += chunk.size();
    chunk.inMap = true;
    return true;
  }

  synchronized void remove(HeldChunk chunk) {
    int above = countUpTo(sorted, chunk.start());
    chunk.inMap = false;
    System.arraycopy(sorted, above, sorted, above - 1, count - above);
    sorted[--count] = null;
    bytes -= chunk.size();
    // Or the chunk's bitmap would stay on the Java heap.
    for (long i = Math.min(recent.length, (chunk.size() >>> RECENT_SHIFT) + 1); i >= 0; i--) {
      recent[indexIn(recent, chunk.start() + (i << RECENT_SHIFT))] = null;
    }
  }

  /** See {@link Memory#chunkFrom}. */
  synchronized @Nullable HeldChunk from(long address) {
    HeldChunk holder = search(address);
    return holder != null || count == 0 ? holder : sorted[countUpTo(sorted, address) % count];
  }

  /** Returns the chunks, by rising address. */
  synchronized List<HeldChunk> all() {
    return List.of(Arrays.copyOf(sorted, count));
  }

  /** See {@link Memory#chunksNear}. The last group takes what is left over. */
  synchronized List<HeldChunk> near(long address, int size) {
    int last = Math.max(0, count / size - 1);
    int group = Math.clamp((countUpTo(sorted, address) - 1) / size, 0, last);
    return List.of(
        Arrays.copyOfRange(sorted, group * size, group == last ? count : (group + 1) * size));
  }
}
