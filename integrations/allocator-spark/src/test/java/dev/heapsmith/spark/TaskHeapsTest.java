package dev.heapsmith.spark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.testkit.Concurrently;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class TaskHeapsTest {
  private static final long MIB = 1 << 20;

  @AutoClose
  private static final JavaSparkContext SPARK =
      new JavaSparkContext(
          new SparkConf()
              .setMaster("local[1]")
              .setAppName("test")
              .set("spark.driver.host", "127.0.0.1")
              .set("spark.driver.bindAddress", "127.0.0.1")
              .set("spark.ui.enabled", "false")
              .set("spark.memory.offHeap.enabled", "true")
              .set("spark.memory.offHeap.size", "16m")
              .set("spark.unsafe.exceptionOnMemoryLeak", "true")
              .set("spark.heapsmith.rows.type", "tlsf"));

  /** Another of a task's consumers, such as a sort. */
  private static final class Rival extends MemoryConsumer {
    Rival() {
      super(TaskContext.get().taskMemoryManager(), MIB, MemoryMode.OFF_HEAP);
    }

    long borrow(long bytes) {
      long granted = acquireMemory(bytes);
      freeMemory(granted);
      return granted;
    }

    @Override
    public long spill(long size, MemoryConsumer trigger) {
      return 0;
    }
  }

  private static void inTask(VoidFunction<Integer> code) {
    SPARK.parallelize(List.of(1), 1).foreach(code);
  }

  @Test
  void chunksAreChargedAndAnotherConsumerMakesTheHeapSpill() {
    inTask(
        _ -> {
          List<Runnable> frees = new ArrayList<>();
          Heap heap =
              TaskHeaps.open(
                  "rows",
                  () -> {
                    frees.removeFirst().run();
                    return true;
                  });
          long block = heap.malloc(12 * MIB);
          frees.add(() -> heap.free(block));
          assertThat(heap.config().type()).isEqualTo("tlsf");
          assertThat(TaskContext.get().taskMemoryManager().getMemoryConsumptionForThisTask())
              .isEqualTo(12 * MIB);
          assertThat(new Rival().borrow(10 * MIB)).isEqualTo(10 * MIB);
          assertThat(frees).isEmpty();
          heap.malloc(MIB);
        });
    assertThat(SparkEnv.get().memoryManager().executionMemoryUsed()).isZero();
  }

  @Test
  void aSpillThatWaitsForAThreadWhichAllocatesDoesNotDeadlock() {
    inTask(
        _ -> {
          Object table = new Object();
          CountDownLatch locked = new CountDownLatch(1);
          CountDownLatch spilling = new CountDownLatch(1);
          Heap heap =
              TaskHeaps.open(
                  "rows",
                  () -> {
                    spilling.countDown();
                    synchronized (table) {
                      return false;
                    }
                  });
          heap.malloc(12 * MIB);
          Rival rival = new Rival();
          Concurrently.run(
              2,
              thread -> {
                if (thread == 0) {
                  Uninterruptibles.awaitUninterruptibly(locked);
                  assertThat(rival.borrow(10 * MIB)).isEqualTo(4 * MIB);
                  return;
                }
                synchronized (table) {
                  locked.countDown();
                  Uninterruptibles.awaitUninterruptibly(spilling);
                  assertThat(heap.tryMalloc(MIB, 1)).isZero();
                }
              });
        });
  }

  @Test
  void outsideATaskTheErrorSaysSo() {
    assertThatThrownBy(() -> TaskHeaps.open("rows")).hasMessageContaining("Spark task");
  }
}
