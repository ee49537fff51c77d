package dev.heapsmith.spark;

import static com.google.common.base.Preconditions.checkState;
import static java.util.Objects.requireNonNull;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.AllocationFailure.Reason;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapErrorHandler.Action;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.MemorySources;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/** Opens heaps whose chunks are charged to the current task's off-heap execution memory. */
public final class TaskHeaps {
  private static final String PREFIX = "spark.heapsmith.";
  private static final String POOL_SIZE = "spark.memory.offHeap.size";

  private TaskHeaps() {}

  /** Like {@link #open(String, BooleanSupplier)}, for code that cannot spill. */
  public static Heap open(String name) {
    return open(name, () -> false);
  }

  /**
   * Opens a heap, which closes with its arenas when the task ends. It is configured as {@link
   * HeapConfig#load} reads it, with Spark's settings {@code spark.heapsmith.NAME.KEY} laid over the
   * file.
   *
   * @param spill frees blocks and returns true, or returns false. It is called inside an allocation
   *     that finds no memory: from this heap, or by any other of the task's consumers, and again
   *     until enough is free or it returns false. It may allocate once it has made room.
   * @throws IllegalStateException outside a task
   * @throws HeapConfigException unless {@code spark.memory.offHeap.enabled} is true
   */
  public static Heap open(String name, BooleanSupplier spill) {
    return create(name, spill, null);
  }

  /**
   * Like {@link #open(String, BooleanSupplier)}, for a cache that frees one entry at a time. Spark
   * gets only whole chunks back, and entries that go in the cache's own order empty none until
   * nearly all have gone. So the heap names the blocks of the chunks that are cheapest to empty.
   * For its own requests it evicts as {@link HeapErrorHandler#evicting(BooleanSupplier,
   * LongConsumer)} does.
   *
   * @param evictOne frees something and returns true, or returns false
   * @param evictBlock frees the block at an address, unless that is not the cache's to free
   */
  public static Heap open(String name, BooleanSupplier evictOne, LongConsumer evictBlock) {
    return create(name, evictOne, requireNonNull(evictBlock, "evictBlock"));
  }

  private static Heap create(
      String name, BooleanSupplier spill, @Nullable LongConsumer evictBlock) {
    TaskContext task = TaskContext.get();
    checkState(task != null, "a task's heap can be opened only on the thread of a Spark task");
    if (task.taskMemoryManager().getTungstenMemoryMode() != MemoryMode.OFF_HEAP) {
      throw new HeapConfigException(
          "heap '"
              + name
              + "' needs Spark's off-heap memory: set spark.memory.offHeap.enabled and spark.memory.offHeap.size");
    }
    Map<String, String> settings = new HashMap<>();
    for (Tuple2<String, String> setting : SparkEnv.get().conf().getAllWithPrefix(PREFIX)) {
      settings.put("heapsmith." + setting._1(), setting._2());
    }
    HeapConfig config =
        TraceFiles.forAttempt(HeapConfig.load(name, settings), task.taskAttemptId());
    long poolSize = SparkEnv.get().conf().getSizeAsBytes(POOL_SIZE);
    TaskMemory memory = new TaskMemory(task.taskMemoryManager(), spill, evictBlock);
    TaskHeap heap =
        new TaskHeap(
            config.toBuilder()
                .source(new ChargedSource(memory, poolSize, MemorySources.operatingSystem()))
                .errorHandler(
                    failure ->
                        memory.makeRoom(failure)
                            ? Action.TRY_AGAIN
                            : giveUp(failure, config.errorHandler(), poolSize))
                .build());
    memory.serve(heap);
    task.addTaskCompletionListener((TaskCompletionListener) _ -> heap.endTask());
    return heap;
  }

  /** Follows {@code on-failure}, but names Spark's setting where that is the limit. */
  private static Action giveUp(AllocationFailure failure, HeapErrorHandler handler, long poolSize) {
    Action action = handler.onFailure(failure);
    boolean poolIsTheLimit =
        failure.reason() == Reason.SOURCE
            || (failure.reason() == Reason.TOO_LARGE
                && !failure.heap().isFrozen()
                && poolSize < failure.heap().config().maxSize());
    if (action == Action.THROW && poolIsTheLimit) {
      throw new HeapExhaustedException(
          failure,
          "it holds %s bytes, and the executor's running tasks share the %s bytes of %s"
              .formatted(failure.heap().stats().reservedBytes(), poolSize, POOL_SIZE),
          null);
    }
    return action;
  }
}
