package dev.heapsmith;

import static java.util.Objects.requireNonNull;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Where a heap gets its chunks. It is called from any thread, with no lock of the heap held.
 *
 * <p>A source that unmaps memory closes the chunk's scope first, so that stale segments throw.
 */
public interface MemorySource {
  /** Returns {@code size} writable native bytes at a multiple of {@code alignment}, or null. */
  @Nullable MemorySegment acquire(long size, long alignment);

  /**
   * Takes back the very segment that {@link #acquire} gave. If this throws, the heap takes the
   * chunk to be still its own, goes on counting it, and tries again later.
   */
  void release(MemorySegment chunk);

  /**
   * Drops the whole pages inside part of a chunk, and keeps their addresses valid. Their contents
   * become undefined.
   *
   * @return whether any were dropped
   */
  default boolean purge(MemorySegment range) {
    return false;
  }

  /**
   * Gives a chunk another size, keeping the bytes that fit, in place or at another multiple of
   * {@code alignment}. The result replaces the chunk, which is not released.
   *
   * @return null if nothing has changed; the heap then copies the block
   */
  default @Nullable MemorySegment resize(MemorySegment chunk, long size, long alignment) {
    return null;
  }

  /** Returns the most that this source could ever give. */
  default long capacity() {
    return Long.MAX_VALUE;
  }

  /**
   * Thrown by {@link #acquire} or {@link #resize} for a failure that is no lack of memory, and that
   * the heap's caller must see. The heap throws the cause as it is, checked or not, and asks no
   * handler. Any other exception counts as a refusal.
   */
  final class Abort extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** Wraps what the heap's caller is to get. */
    public Abort(Throwable cause) {
      super(null, requireNonNull(cause, "cause"), false, false);
    }
  }
}
