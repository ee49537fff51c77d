package dev.heapsmith.core.chunk;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.core.Alignments;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The chunks with nothing in them, newest first. A chunk that a thread has checked out stays on the
 * list, but is passed over: it is on its way from the source, or back to it.
 *
 * <p>No method calls another while the links are half changed, so no {@link Error} can damage them.
 */
final class IdleChunks {

  @GuardedBy("this")
  private @Nullable HeldChunk newest;

  private volatile long bytes;

  long bytes() {
    return bytes;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  synchronized void add(HeldChunk chunk) {
    if (!chunk.idle) {
      bytes += chunk.size();
      chunk.idle = true;
      chunk.newer = null;
      chunk.older = newest;
      if (newest != null) {
        newest.newer = chunk;
      }
      newest = chunk;
    }
  }

  /** Adds a chunk of a closed heap, unless another thread has released it meanwhile. */
  synchronized void addIfHeld(HeldChunk chunk) {
    if (chunk.inMap) {
      add(chunk);
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  synchronized void remove(HeldChunk chunk) {
    bytes -= chunk.size();
    chunk.idle = false;
    chunk.checkedOutBy = null;
    if (chunk.newer == null) {
      newest = chunk.older;
    } else {
      chunk.newer.older = chunk.older;
    }
    if (chunk.older != null) {
      chunk.older.newer = chunk.newer;
    }
    chunk.newer = null;
    chunk.older = null;
  }

  /**
   * Removes and returns a chunk for a block: the one that this thread has fetched, or else one that
   * fits well enough, the smallest for a large block. Returns null if there is none.
   *
   * @param mayShareLarge whether a large chunk may have bytes left over. Small blocks can get into
   *     those, and fill the chunk once its large block has gone.
   */
  synchronized @Nullable HeldChunk take(
      long block, long alignment, Fit fit, boolean mayShareLarge) {
    HeldChunk best = null;
    for (HeldChunk chunk = newest; chunk != null; chunk = chunk.older) {
      boolean fetched = chunk.checkedOutBy == Thread.currentThread();
      if (chunk.inMap
          && Alignments.fits(chunk.start(), chunk.end(), block, alignment)
          && (fetched
              || (chunk.checkedOutBy == null
                  && fit.allows(chunk, block)
                  && (mayShareLarge || !chunk.large || chunk.size() == block)
                  && (best == null || chunk.size() < best.size())))) {
        best = chunk;
        if (fetched || !chunk.large) {
          break;
        }
      }
    }
    if (best != null) {
      remove(best);
    }
    return best;
  }

  /** Keeps a chunk for the calling thread, if it is still idle and nobody else's. */
  synchronized boolean tryCheckOut(HeldChunk chunk) {
    boolean available = chunk.idle && chunk.checkedOutBy == null;
    if (available) {
      chunk.checkedOutBy = Thread.currentThread();
    }
    return available;
  }

  /** Undoes {@link #tryCheckOut}, unless the chunk has left the list since. */
  synchronized void checkIn(HeldChunk chunk) {
    if (chunk.checkedOutBy == Thread.currentThread()) {
      chunk.checkedOutBy = null;
    }
  }

  synchronized List<HeldChunk> oldestFirst() {
    List<HeldChunk> chunks = new ArrayList<>();
    for (HeldChunk chunk = newest; chunk != null; chunk = chunk.older) {
      chunks.add(chunk);
    }
    return chunks.reversed();
  }
}
