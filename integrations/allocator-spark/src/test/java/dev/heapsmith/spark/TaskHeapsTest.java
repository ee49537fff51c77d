package dev.heapsmith.spark;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.apache.spark.sql.Encoders.LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.testkit.Concurrently;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.memory.MemoryConsumer;
import org.apache.spark.memory.MemoryMode;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.util.TaskCompletionListener;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TaskHeapsTest {
  private static final long MIB = 1 << 20;

  private static final String FAIL_ON_LEAK = "spark.unsafe.exceptionOnMemoryLeak";

  @AutoClose
  private static final JavaSparkContext SPARK =
      new JavaSparkContext(
          new SparkConf()
              .setMaster("local[2]")
              .set("spark.buffer.pageSize", "1m")
              .set("spark.io.compression.codec", FlakyDisk.class.getName())
              .set("spark.sql.codegen.wholeStage", "false")
              .setAppName("test")
              .set("spark.driver.host", "127.0.0.1")
              .set("spark.driver.bindAddress", "127.0.0.1")
              .set("spark.ui.enabled", "false")
              .set("spark.memory.offHeap.enabled", "true")
              .set("spark.memory.offHeap.size", "16m")
              .set(FAIL_ON_LEAK, "true")
              .set("spark.heapsmith.rows.type", "tlsf"));

  private static final SparkSession SQL = SparkSession.builder().getOrCreate();

  /** What tasks leave for a test to look at. They run in this JVM. */
  private static final BlockingQueue<Object> LEFT = new LinkedBlockingQueue<>();

  private static final CountDownLatch ALL_TAKEN = new CountDownLatch(1);
  private static final Semaphore TEST_OVER = new Semaphore(0);
  private static final CyclicBarrier BOTH_SLOTS = new CyclicBarrier(2);

  @BeforeEach
  void forgetEarlierTasks() {
    LEFT.clear();
  }

  /** Blocks of 1,000 bytes, of which each spill frees the oldest. */
  private static final class Cache {
    final Deque<Long> entries = new ArrayDeque<>();
    final Heap heap = TaskHeaps.open("cache", this::evictOne);
    int spills;

    boolean evictOne() {
      spills++;
      if (entries.isEmpty()) {
        return false;
      }
      heap.free(entries.remove());
      return true;
    }

    Cache fill() {
      while (spills == 0) {
        entries.add(heap.malloc(1000));
      }
      return this;
    }
  }

  /** Blocks of 1,000 bytes, which go in random order unless the heap names them. */
  private static final class ScatteredCache {
    final Random random = new Random(1);
    final NavigableMap<Long, Long> blocksByRank = new TreeMap<>();
    final Map<Long, Long> ranksByBlock = new HashMap<>();
    final Heap heap;

    ScatteredCache(String name) {
      heap = TaskHeaps.open(name, this::evictOne, this::evict);
      for (int i = 0; i < 20_000; i++) {
        long block = heap.malloc(1000);
        long rank = random.nextLong();
        blocksByRank.put(rank, block);
        ranksByBlock.put(block, rank);
      }
    }

    boolean evictOne() {
      return !blocksByRank.isEmpty() && evict(blocksByRank.firstEntry().getValue());
    }

    boolean evict(long block) {
      Long rank = ranksByBlock.remove(block);
      if (rank != null) {
        blocksByRank.remove(rank);
        heap.free(block);
      }
      return rank != null;
    }

    long bytes() {
      return 1000L * ranksByBlock.size();
    }
  }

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
          Heap sibling = TaskHeaps.open("keys", () -> false);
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
                  assertThat(sibling.tryMalloc(MIB, 1)).isZero();
                }
              });
        });
  }

  @Test
  void aDiskErrorInASpillThatTheHeapCausedFailsTheJob() {
    MapPartitionsFunction<Long, Long> squeeze =
        sorted -> {
          List<Long> rows = Lists.newArrayList(sorted.next());
          // Were the error taken for a refusal, this would make room and the task would go on.
          Cache cache = new Cache();
          LEFT.add(cache);
          cache.entries.add(cache.heap.malloc(8 * MIB));
          FlakyDisk.failOnce();
          cache.heap.malloc(7 * MIB);
          sorted.forEachRemaining(rows::add);
          return rows.iterator();
        };
    // The failed sort leaks, and Spark's complaint about that would fail the job all by itself.
    SparkEnv.get().conf().set(FAIL_ON_LEAK, "false");
    try {
      assertThatThrownBy(
              () -> sortDescending(range()).mapPartitions(squeeze, LONG()).javaRDD().count())
          .hasMessageContainingAll("SparkOutOfMemoryError", "No space left on device")
          .hasMessageNotContaining("HeapExhaustedException");
    } finally {
      SparkEnv.get().conf().set(FAIL_ON_LEAK, "true");
    }
    assertThat(((Cache) LEFT.remove()).spills).isZero();
  }

  private static Dataset<Long> range() {
    return SQL.range(0, 50_000, 1, 1);
  }

  private static Dataset<Long> sortDescending(Dataset<Long> rows) {
    return rows.sortWithinPartitions(functions.col(rows.columns()[0]).desc());
  }

  @Test
  void sparksSortGetsItsMemoryFromACacheThatEvictsOneEntryAtATime() {
    MapPartitionsFunction<Long, Long> besideAFullCache =
        rows -> {
          LEFT.add(new Cache().fill());
          return rows;
        };
    assertThat(sortDescending(range().mapPartitions(besideAFullCache, LONG())).javaRDD().count())
        .isEqualTo(50_000);
    assertThat(((Cache) LEFT.remove()).entries).as("what the sort did not need").isNotEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"cache", "rows"})
  void aCacheThatEvictsNamedBlocksLosesLittleMoreThanIsAskedFor(String name) {
    inTask(
        _ -> {
          ScatteredCache cache = new ScatteredCache(name);
          long full = cache.bytes();
          assertThat(new Rival().borrow(64 << 10)).isEqualTo(64 << 10);
          assertThat(cache.bytes()).isGreaterThan(full - MIB);
          assertThat(new Rival().borrow(4 * MIB)).isEqualTo(4 * MIB);
          assertThat(cache.bytes()).isGreaterThan(full - 5 * MIB);
          TaskHeaps.open("neighbour").malloc(6 * MIB);
          assertThat(cache.bytes()).isGreaterThan(full - 7 * MIB);
          long before = cache.bytes();
          cache.heap.malloc(MIB);
          assertThat(cache.bytes()).isGreaterThan(before - 3 * MIB);
        });
  }

  @Test
  void aSpillThatClaimsSuccessAndFreesNothingIsGivenUp() {
    inTask(
        _ -> {
          TaskHeaps.open("rows", () -> true).malloc(12 * MIB);
          assertThat(new Rival().borrow(10 * MIB)).isEqualTo(4 * MIB);
        });
  }

  @Test
  void aKillReachesATaskThatWaitsForMemoryAsItIs() throws InterruptedException {
    SPARK.setJobGroup("killed", "two tasks, of which one holds all memory", true);
    var _ =
        SPARK
            .parallelize(List.of(0, 1), 2)
            .foreachAsync(
                task -> {
                  if (task == 0) {
                    TaskHeaps.open("rows").malloc(16 * MIB);
                    ALL_TAKEN.countDown();
                    TEST_OVER.acquireUninterruptibly();
                    return;
                  }
                  Heap heap = TaskHeaps.open("rows", () -> LEFT.add("spill was called"));
                  ALL_TAKEN.await();
                  LEFT.add("asking");
                  LEFT.add(catchThrowable(() -> heap.tryMalloc(2 * MIB, 1)));
                });
    try {
      assertThat(LEFT.poll(30, SECONDS)).isEqualTo("asking");
      SPARK.cancelJobGroup("killed");
      assertThat(LEFT.poll(30, SECONDS)).isInstanceOf(InterruptedException.class);
    } finally {
      SPARK.clearJobGroup();
      TEST_OVER.release();
    }
    // Two tasks meet only once both of the killed ones have left their slots.
    SPARK.parallelize(List.of(0, 1), 2).foreach(_ -> BOTH_SLOTS.await());
  }

  @Test
  void aTaskThatFailsWithArenasOpenGivesEverythingBack() {
    assertThatThrownBy(
            () ->
                inTask(
                    _ -> {
                      Heap heap = TaskHeaps.open("rows");
                      LEFT.add(heap);
                      heap.openArena().close();
                      LEFT.add(heap.openArena().allocate(MIB));
                      LEFT.add(heap.openSharedArena().allocate(MIB));
                      Concurrently.run(2, _ -> LEFT.add(heap.openArena().allocate(MIB)));
                      throw new IllegalStateException("the task's own");
                    }))
        .rootCause()
        .hasMessage("the task's own");
    assertThat(((Heap) LEFT.remove()).stats().reservedBytes()).isZero();
    assertThat(LEFT).hasSize(4).noneMatch(left -> ((MemorySegment) left).scope().isAlive());
  }

  @Test
  void anArenaStaysConfinedAndMayBeClosedAfterTheTasksEnd() {
    inTask(
        _ -> {
          List<Arena> arenas = new ArrayList<>();
          // Listeners run last to first, so this one comes after the heap's.
          TaskContext.get()
              .addTaskCompletionListener(
                  (TaskCompletionListener) _ -> arenas.forEach(Arena::close));
          Heap heap = TaskHeaps.open("rows");
          arenas.add(heap.openArena());
          Arena others =
              CompletableFuture.supplyAsync(heap::openArena, r -> new Thread(r).start()).get();
          assertThatThrownBy(() -> others.allocate(1)).isInstanceOf(WrongThreadException.class);
          assertThatThrownBy(others::close).isInstanceOf(WrongThreadException.class);
          assertThatThrownBy(heap::close).hasMessageContaining("arena");
        });
  }

  @Test
  void aRequestAboveThePoolEvictsNothingAndRefusalsNameSparksSetting() {
    inTask(
        _ -> {
          Cache cache = new Cache();
          cache.entries.add(cache.heap.malloc(1000));
          assertThatThrownBy(() -> cache.heap.malloc(17 * MIB))
              .hasMessageContainingAll("TOO_LARGE", "spark.memory.offHeap.size");
          assertThat(cache.spills).isZero();
          cache.heap.malloc(10 * MIB);
          assertThatThrownBy(() -> cache.heap.malloc(10 * MIB))
              .isInstanceOf(HeapExhaustedException.class)
              .hasMessageContainingAll("SOURCE", "spark.memory.offHeap.size");
          cache.heap.reconfigure(config -> config.maxSize(11 * MIB));
          assertThatThrownBy(() -> cache.heap.malloc(12 * MIB)).hasMessageContaining("max-size");
        });
  }

  @Test
  void eachHeapRecordsToAFileOfItsOwn(@TempDir Path folder) throws IOException {
    SparkEnv.get().conf().set("spark.heapsmith.traced.record", folder + "/traced.rep");
    SPARK
        .parallelize(List.of(0, 1), 2)
        .foreach(
            _ -> {
              TaskHeaps.open("traced").malloc(100);
              TaskHeaps.open("traced").malloc(100);
            });
    try (Stream<Path> files = Files.list(folder)) {
      assertThat(files)
          .hasSize(4)
          .allSatisfy(
              file -> {
                assertThat(file.getFileName().toString()).matches("traced-\\d+(-2)?\\.rep");
                assertThat(file).content().contains("a 0 100");
              });
    }
  }

  /** Has two heaps and one way to spill: it replaces its rows by a summary. */
  private static final class Aggregation {
    final Heap summaries = TaskHeaps.open("summaries", this::spill);
    final Heap rows = TaskHeaps.open("rows", this::spill);
    long block = rows.malloc(12 * MIB);
    int spills;

    boolean spill() {
      if (block == 0) {
        return false;
      }
      spills++;
      rows.free(block);
      block = 0;
      rows.trim();
      rows.malloc(MIB / 4);
      summaries.malloc(MIB / 4);
      return true;
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"rows", "summaries", "rival"})
  void aSpillMayAllocateFromItsOwnHeaps(String asker) {
    inTask(
        _ -> {
          Aggregation aggregation = new Aggregation();
          switch (asker) {
            case "rows" -> aggregation.rows.malloc(10 * MIB);
            case "summaries" -> aggregation.summaries.malloc(10 * MIB);
            default -> assertThat(new Rival().borrow(10 * MIB)).isEqualTo(10 * MIB);
          }
          assertThat(aggregation.spills).isEqualTo(1);
        });
  }

  @Test
  void aSpillThatFindsNoMemoryIsNotCalledInsideItself() {
    inTask(
        _ -> {
          List<Heap> heaps = new ArrayList<>();
          heaps.add(
              TaskHeaps.open("rows", () -> LEFT.add("spill") && heaps.getFirst().malloc(MIB) != 0));
          heaps.getFirst().malloc(16 * MIB);
          assertThatThrownBy(() -> new Rival().borrow(MIB))
              .isInstanceOf(HeapExhaustedException.class);
        });
    assertThat(LEFT).hasSize(1);
  }

  @Test
  void aThreadThatIsTurnedAwayDuringASpillGoesOnAfterIt() {
    inTask(
        _ -> {
          CountDownLatch spilling = new CountDownLatch(1);
          Thread asker = Thread.currentThread();
          List<Runnable> frees = new ArrayList<>();
          Heap heap =
              TaskHeaps.open(
                  "rows",
                  () -> {
                    spilling.countDown();
                    while (asker.getState() != Thread.State.TIMED_WAITING) {
                      LockSupport.parkNanos(1_000_000);
                    }
                    frees.removeFirst().run();
                    return true;
                  });
          long block = heap.malloc(16 * MIB);
          frees.add(() -> heap.free(block));
          Rival rival = new Rival();
          FutureTask<Long> borrowed = new FutureTask<>(() -> rival.borrow(MIB));
          new Thread(borrowed).start();
          spilling.await();
          assertThat(heap.malloc(MIB)).isNotZero();
          assertThat(borrowed.get()).isEqualTo(MIB);
        });
  }

  @Test
  void outsideATaskTheErrorSaysSo() {
    assertThatThrownBy(() -> TaskHeaps.open("rows")).hasMessageContaining("Spark task");
  }
}
