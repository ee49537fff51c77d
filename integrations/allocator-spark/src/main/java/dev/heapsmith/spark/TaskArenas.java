package dev.heapsmith.spark;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.util.UninterruptibleThread;
import org.jspecify.annotations.Nullable;

/** The arenas that are open on a task's heap, which cannot close before they have. */
final class TaskArenas {
  private final Set<Tracked> open = ConcurrentHashMap.newKeySet();

  /** The thread that will end the task, or null if a helper of the task has opened the heap. */
  private final @Nullable Thread taskThread =
      Thread.currentThread() instanceof UninterruptibleThread runner ? runner : null;

  private volatile boolean taskEnded;

  /**
   * Opens an arena for this thread alone. The task's thread could not close one that the JDK
   * confines to another, so any other thread's is a shared arena underneath.
   */
  Arena openConfined(Supplier<Arena> confined, Supplier<Arena> shared) {
    Thread owner = Thread.currentThread();
    return track((owner == taskThread ? confined : shared).get(), owner);
  }

  Arena openShared(Supplier<Arena> shared) {
    return track(shared.get(), null);
  }

  private Arena track(Arena arena, @Nullable Thread owner) {
    Tracked tracked = new Tracked(arena, owner);
    open.add(tracked);
    if (taskEnded) {
      // The task's end may have missed it, and it would keep the heap open for good.
      tracked.closeFromAnyThread();
      throw new IllegalStateException("the task has ended");
    }
    return tracked;
  }

  /** Closes every arena that can be, and then throws the first failure, if there was one. */
  void closeAll() {
    taskEnded = true;
    RuntimeException first = null;
    for (Tracked arena : open) {
      try {
        arena.closeFromAnyThread();
      } catch (RuntimeException e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  private final class Tracked implements Arena {
    private final Arena arena;
    private final @Nullable Thread owner;

    Tracked(Arena arena, @Nullable Thread owner) {
      this.arena = arena;
      this.owner = owner;
    }

    @Override
    public MemorySegment allocate(long size, long alignment) {
      checkThread();
      return arena.allocate(size, alignment);
    }

    @Override
    public MemorySegment.Scope scope() {
      return arena.scope();
    }

    @Override
    public void close() {
      checkThread();
      closeFromAnyThread();
    }

    // Locked, so that the task's end waits for an owner that is still freeing the blocks.
    synchronized void closeFromAnyThread() {
      try {
        // The owner and the task's end may both come here, and neither is at fault.
        if (!taskEnded || scope().isAlive()) {
          arena.close();
        }
      } finally {
        if (!scope().isAlive()) {
          open.remove(this);
        }
      }
    }

    private void checkThread() {
      if (owner != null && owner != Thread.currentThread()) {
        throw new WrongThreadException("this arena belongs to " + owner);
      }
    }
  }
}
