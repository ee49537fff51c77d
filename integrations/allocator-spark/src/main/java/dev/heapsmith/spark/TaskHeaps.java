package dev.heapsmith.spark;

import static com.google.common.base.Preconditions.checkState;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapConfigException;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.util.TaskCompletionListener;
import scala.Tuple2;

/** Opens heaps whose chunks are charged to the current task's off-heap execution memory. */
public final class TaskHeaps {
  private static final String PREFIX = "spark.heapsmith.";

  private TaskHeaps() {}

  /** Like {@link #open(String, BooleanSupplier)}, for code that cannot spill. */
  public static Heap open(String name) {
    return open(name, () -> false);
  }

  /**
   * Opens a heap, which closes when the task ends. It is configured as {@link HeapConfig#load}
   * reads it, with Spark's settings {@code spark.heapsmith.NAME.KEY} laid over the file.
   *
   * @param spill frees blocks and returns true, or returns false. It is called inside an allocation
   *     that finds no memory: from this heap, or by any other of the task's consumers.
   * @throws IllegalStateException outside a task
   * @throws HeapConfigException unless {@code spark.memory.offHeap.enabled} is true
   */
  public static Heap open(String name, BooleanSupplier spill) {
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
    HeapConfig config = HeapConfig.load(name, settings);
    TaskMemory memory = new TaskMemory(task.taskMemoryManager(), spill);
    Heap heap =
        Heaps.create(
            config.toBuilder()
                .source(new ChargedSource(memory, MemorySources.operatingSystem()))
                .errorHandler(
                    failure ->
                        memory.makeRoom(failure)
                            ? HeapErrorHandler.Action.TRY_AGAIN
                            : config.errorHandler().onFailure(failure))
                .build());
    memory.serve(heap);
    task.addTaskCompletionListener((TaskCompletionListener) _ -> heap.close());
    return heap;
  }
}
