package dev.heapsmith.spark;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.MemorySource;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.memory.TaskMemoryManager;
import org.jspecify.annotations.Nullable;

/**
 * A heap, as one of a task's memory consumers.
 *
 * <p>A heap cannot grow while its source is asking Spark, and a callback may want to allocate. So
 * no callback runs inside a heap's request, not even another heap's. The request fails first, and
 * then its handler calls them.
 */
final class TaskMemory extends MemoryConsumer {
  /** The same bound as on a handler's fruitless {@code TRY_AGAIN}. */
  private static final int MAX_FRUITLESS_SPILLS = 1000;

  /** A spill that frees nothing for so long is taken to wait for a lock that the waiter holds. */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  /** One for all heaps of a task, as the monitor that it protects is the task's. */
  private static final Map<TaskMemoryManager, SpillTurn> TURNS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final BooleanSupplier spill;
  private final @Nullable LongConsumer evictBlock;
  private final SpillTurn turn;
  private final ScopedValue<Boolean> insideSpill = ScopedValue.newInstance();

  /** The threads whose last request was refused because another thread was spilling. */
  private final Set<Thread> turnedAway = ConcurrentHashMap.newKeySet();

  /**
   * For each thread, the task's other heaps that Spark wanted to spill for its last request, and by
   * how many bytes.
   */
  private final Map<Thread, Map<TaskMemory, Long>> postponed = new ConcurrentHashMap<>();

  private volatile @Nullable Heap heap;

  TaskMemory(TaskMemoryManager manager, BooleanSupplier spill, @Nullable LongConsumer evictBlock) {
    super(manager, manager.pageSizeBytes(), MemoryMode.OFF_HEAP);
    this.spill = spill;
    this.evictBlock = evictBlock;
    turn = TURNS.computeIfAbsent(manager, _ -> new SpillTurn());
  }

  void serve(Heap opened) {
    heap = opened;
  }

  /** Asks Spark for all of some bytes, or none. */
  boolean tryAcquire(long bytes) {
    postponed.remove(Thread.currentThread());
    if (!turn.tryBeginAsking()) {
      turnedAway.add(Thread.currentThread());
      return false;
    }
    try {
      long granted = acquireMemory(bytes);
      if (granted < bytes) {
        freeMemory(granted);
      }
      return granted == bytes;
    } catch (Throwable failure) {
      // A sort whose spill has failed has lost rows, so the task must not go on. A kill comes as
      // an InterruptedException, which Scala does not declare.
      throw new MemorySource.Abort(failure);
    } finally {
      turn.endAsking();
    }
  }

  /** The heap's handler. Tells whether the request is worth another try. */
  boolean makeRoom(AllocationFailure failure) {
    if (failure.reason() == AllocationFailure.Reason.TOO_LARGE) {
      return false;
    } else if (turnedAway.remove(Thread.currentThread())) {
      return outwaitSpill(failure.heap());
    }
    Map<TaskMemory, Long> others = postponed.remove(Thread.currentThread());
    if (others != null) {
      for (Map.Entry<TaskMemory, Long> other : others.entrySet()) {
        if (other.getKey().giveBack(other.getValue()) > 0) {
          return true;
        }
      }
    }
    if (evictBlock == null) {
      return call(spill);
    }
    HeapErrorHandler eviction = HeapErrorHandler.evicting(spill, evictBlock);
    return call(() -> eviction.onFailure(failure) == HeapErrorHandler.Action.TRY_AGAIN);
  }

  private boolean outwaitSpill(Heap open) {
    try {
      long frees = open.stats().frees();
      return turn.awaitEndOfSpill(PATIENCE) || open.stats().frees() != frees;
    } catch (InterruptedException killed) {
      throw TaskMemory.<RuntimeException>undeclared(killed);
    }
  }

  /** Lets a kill reach the task as it does when Spark itself waits for memory. */
  @SuppressWarnings("unchecked")
  private static <T extends Throwable> AssertionError undeclared(Throwable failure) throws T {
    throw (T) failure;
  }

  @Override
  public long spill(long size, MemoryConsumer trigger) {
    Heap open = heap;
    if (trigger == this || open == null) {
      return 0;
    } else if (trigger instanceof TaskMemory asker) {
      asker
          .postponed
          .computeIfAbsent(Thread.currentThread(), _ -> new LinkedHashMap<>())
          .put(this, size);
      return getUsed() == 0 ? 0 : open.trim();
    }
    return giveBack(size);
  }

  /** Spills until so many bytes are back with Spark, or no more can be. Returns how many are. */
  private long giveBack(long bytes) {
    Heap open = heap;
    long before = getUsed();
    if (open == null || before == 0 || open.isFrozen()) {
      return 0;
    }
    // Judged by Spark's books: a large block's chunk goes back when it is freed, and not by trim.
    long target = Math.max(before - bytes, open.config().minSize());
    open.trim();
    if (getUsed() > target && turn.tryBeginSpill()) {
      try {
        if (evictBlock == null || !call(() -> emptyChunksDownTo(target, open, evictBlock))) {
          spillDownTo(target, open);
        }
      } finally {
        turn.endSpill();
      }
    }
    return Math.max(0, before - getUsed());
  }

  /** Tells whether the target was reached. */
  private boolean emptyChunksDownTo(long target, Heap open, LongConsumer evict) {
    for (ChunkVictims chunk : ChunkVictims.cheapestFirst(open, getUsed() - target)) {
      chunk.blocks().forEach(evict);
      open.trim();
      if (getUsed() <= target) {
        return true;
      }
    }
    return false;
  }

  private void spillDownTo(long target, Heap open) {
    long frees = open.stats().frees();
    int fruitless = 0;
    while (getUsed() > target && fruitless < MAX_FRUITLESS_SPILLS && call(spill)) {
      open.trim();
      long earlier = frees;
      frees = open.stats().frees();
      fruitless = frees == earlier ? fruitless + 1 : 0;
    }
  }

  // A callback whose own allocation fails is in the middle of its work, and cannot be entered
  // again.
  private boolean call(BooleanSupplier callback) {
    return !insideSpill.isBound()
        && ScopedValue.where(insideSpill, true).call(callback::getAsBoolean);
  }
}
