package dev.heapsmith.spark;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.core.sync.Backoff;
import java.util.HashSet;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.jspecify.annotations.Nullable;

/**
 * A heap, as one of a task's memory consumers.
 *
 * <p>Spark asks for a spill while it holds the task's memory manager. If the callback then needed a
 * lock whose holder waited for that manager, both would wait for ever. So no other thread asks the
 * manager during a callback, and no callback starts while another thread is asking.
 */
final class TaskMemory extends MemoryConsumer {
  private static final long PAUSE_NANOS = 5_000_000;

  private final BooleanSupplier spill;
  private volatile @Nullable Heap heap;

  @GuardedBy("this")
  private int asking;

  @GuardedBy("this")
  private @Nullable Thread spiller;

  @GuardedBy("this")
  private final Set<Thread> turnedAway = new HashSet<>();

  TaskMemory(TaskMemoryManager manager, BooleanSupplier spill) {
    super(manager, manager.pageSizeBytes(), MemoryMode.OFF_HEAP);
    this.spill = spill;
  }

  void serve(Heap opened) {
    heap = opened;
  }

  boolean tryAcquire(long bytes) {
    synchronized (this) {
      if (spiller != null && spiller != Thread.currentThread()) {
        turnedAway.add(Thread.currentThread());
        return false;
      }
      asking++;
    }
    try {
      long granted = acquireMemory(bytes);
      if (granted < bytes) {
        freeMemory(granted);
      }
      return granted == bytes;
    } finally {
      synchronized (this) {
        asking--;
      }
    }
  }

  /** The heap's handler. It runs with no lock of Spark's or the heap's held. */
  boolean makeRoom(AllocationFailure failure) {
    if (wasTurnedAway()) {
      Backoff.sleep(PAUSE_NANOS);
      return true;
    }
    return failure.reason() != AllocationFailure.Reason.TOO_LARGE && spill.getAsBoolean();
  }

  private synchronized boolean wasTurnedAway() {
    return turnedAway.remove(Thread.currentThread());
  }

  // For the heap's own request this does nothing: that then fails, and the handler spills.
  @Override
  public long spill(long size, MemoryConsumer trigger) {
    Heap open = heap;
    if (trigger == this || open == null || getUsed() == 0) {
      return 0;
    }
    long released = open.trim();
    if (released < size && beginSpilling()) {
      try {
        released += spill.getAsBoolean() ? open.trim() : 0;
      } finally {
        synchronized (this) {
          spiller = null;
        }
      }
    }
    return released;
  }

  private synchronized boolean beginSpilling() {
    boolean safe = asking == 0 && spiller == null;
    spiller = safe ? Thread.currentThread() : spiller;
    return safe;
  }
}
