package dev.heapsmith.core.front;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.heapsmith.core.source.Posix;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * An arena whose memory is blocks of a heap. The JDK's own arena supplies the scope.
 *
 * <p>A confined one starts with a common block, and most need no more. No slow path is given this
 * object or its scope, and each method is small enough to be inlined, so the compiler need not
 * allocate either.
 */
final class HeapArena implements Arena {
  private final Front heap;

  private final Arena lifetime;

  private final Runnable heapLease;

  /** Or 0. */
  private long firstBlock;

  private int usedOfFirst = CommonBlocks.LEAD;
  private @Nullable ArenaBlocks others;

  HeapArena(Front heap, boolean shared) {
    this.heap = heap;

    lifetime = shared ? Arena.ofShared() : Arena.ofConfined();
    if (!Posix.AVAILABLE) {
      // Throws at once if that is because native access is denied.
      everything();
    }
    others = shared ? new ArenaBlocks(heap, true) : null;
    heapLease = heap.lease(shared);
  }

  /**
   * Returns every address, in this arena's scope. It throws if that has ended or is another
   * thread's, or if the JVM denies native access.
   */
  @CanIgnoreReturnValue
  @SuppressWarnings("restricted")
  private MemorySegment everything() {
    return MemorySegment.NULL.reinterpret(Long.MAX_VALUE, lifetime, null);
  }

  @Override
  public MemorySegment allocate(long size, long alignment) {
    MemorySegment everything = everything();
    int offset = CommonBlocks.offsetFor(usedOfFirst, size, alignment);
    if (firstBlock == 0 && others == null && offset != 0) {
      firstBlock = heap.commonBlocks.take();
    }
    long start;
    if (firstBlock != 0 && offset != 0) {
      usedOfFirst = offset + (int) size;
      start = firstBlock + offset;
    } else {
      others = others != null ? others : new ArenaBlocks(heap, false);
      start = others.allocate(size, alignment);
    }
    return everything.asSlice(start, size);
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  @Override
  public void close() {
    everything();
    try {
      lifetime.close();
    } finally {
      // A cleanup action that throws still ends the scope; a native call that is using it does not.
      if (!scope().isAlive()) {
        heap.commonBlocks.free(firstBlock);
        if (others == null) {
          heapLease.run();
        } else {
          others.freeAllOnce(heapLease);
        }
      }
    }
  }
}
