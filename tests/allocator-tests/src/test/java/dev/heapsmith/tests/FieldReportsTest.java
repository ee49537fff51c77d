package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What has gone wrong for users of other allocators. {@code docs/guarantees.md} has the index. */
class FieldReportsTest {
  private final CountingSource source = new CountingSource();
  private final List<AllocationFailure> failures = new CopyOnWriteArrayList<>();
  private Heap heap;

  private HeapConfig.Builder config(String type, long blockSize) {
    return Configs.of(type, blockSize)
        .source(source)
        .errorHandler(
            failure -> {
              failures.add(failure);
              return HeapErrorHandler.Action.THROW;
            });
  }

  private void open(HeapConfig.Builder config) {
    heap = Heaps.create(config.build());
  }

  @AfterEach
  void verifyAndClose() {
    source.beforeEachCall(() -> {});
    heap.verify();
    heap.close();
    assertThat(source.outstandingBytes()).isZero();
  }

  @ParameterizedTest
  @MethodSource(Configs.GENERAL)
  void idleCachesCauseNoFailure(String type) throws Exception {
    open(config(type, 0).maxSize(256 * MIB).purgeDelay(HeapConfig.NEVER));
    try (ExecutorService parked = Executors.newSingleThreadExecutor()) {
      parked
          .submit(
              () -> {
                List<Long> blocks = Configs.fill(heap, 8 * KIB);
                Collections.shuffle(blocks, new Random(1));
                blocks.forEach(heap::free);
              })
          .get();
      Configs.allocate(heap, 200, MIB);
    }
    assertThat(failures).isEmpty();
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void aChunkIsNotMadePerCall(String type) {
    for (long size : new long[] {659_225, 9 * MIB}) {
      open(config(type, size));
      long before = source.acquisitions();
      for (int round = 0; round < 1_000_000; round++) {
        heap.free(heap.malloc(size));
      }
      assertThat(source.acquisitions() - before).isLessThanOrEqualTo(2);
      heap.close();
    }
    open(config(type, 1));
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void aClosedHeapLeavesNothing(String type) {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    HeapConfig config = config(type, 100).build();
    WeakReference<Heap> last = null;
    for (int round = 0; round < 10_000; round++) {
      try (Heap passing = Heaps.create(config)) {
        Configs.allocate(passing, 3, 100);
        last = new WeakReference<>(passing);
      }
    }
    assertThat(source.outstandingBytes()).isZero();
    Concurrently.await(
        "no thread is left", () -> before.containsAll(Thread.getAllStackTraces().keySet()));
    // A thread-local would keep it.
    WeakReference<Heap> closed = last;
    Concurrently.await(
        "nothing holds a closed heap",
        () -> {
          System.gc();
          return closed.refersTo(null);
        });
    open(config(type, 1));
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void producerAndConsumerDoNotGrow(String type) {
    open(config(type, 8 * KIB));
    BlockingQueue<Long> queue = new ArrayBlockingQueue<>(1024);
    Concurrently.run(
        2,
        thread -> {
          for (int i = 0; i < 200_000; i++) {
            if (thread == 0) {
              Uninterruptibles.putUninterruptibly(queue, heap.malloc(8 * KIB));
            } else {
              heap.free(Uninterruptibles.takeUninterruptibly(queue));
            }
          }
        });
    assertThat(source.peakBytes()).isLessThan(16 * MIB + heap.config().chunkSize());
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void virtualThreadsHaveNoStateOfTheirOwn(String type) {
    open(config(type, 256));
    CountDownLatch allHold = new CountDownLatch(100_000);
    Concurrently.run(
        Thread.ofVirtual(),
        100_000,
        thread -> {
          long block = heap.malloc(256);
          allHold.countDown();
          Uninterruptibles.awaitUninterruptibly(allHold);
          heap.free(block);
        });
    assertThat(source.peakBytes()).isLessThan(40 * MIB);
    assertThat(heap.stats().liveBlocks()).isZero();
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void aSteadyStateReleasesNoChunk(String type) {
    open(config(type, 1024));
    RandomGenerator random = new SplittableRandom(1);
    long[] blocks = random.longs(1024, 0, 1025).map(heap::malloc).toArray();
    for (int pair = 0; pair < 1_000_000; pair++) {
      int slot = random.nextInt(blocks.length);
      heap.free(blocks[slot]);
      blocks[slot] = heap.malloc(random.nextInt(1025));
    }
    assertThat(source.releases()).isZero();
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void sixteenThreadsNeverPassTheLimit(String type) {
    open(config(type, 9000).maxSize(3 * MIB).chunkSize(100 * KIB).purgeDelay(Duration.ZERO));
    Concurrently.run(
        16,
        thread ->
            IntStream.range(0, 5)
                .forEach(round -> Configs.fill(heap, 9000 - 500L * thread).forEach(heap::free)));
    assertThat(source.peakBytes()).isBetween(2 * MIB, 3 * MIB);
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void nothingIsLostWhicheverSourceCallThrows(String type) {
    AtomicInteger countdown = new AtomicInteger();
    source.beforeEachCall(
        () -> {
          if (countdown.decrementAndGet() == 0) {
            throw new UncheckedIOException(new IOException("the Nth call"));
          }
        });
    open(config(type, 5000).maxSize(200_000).chunkSize(40_000).purgeDelay(HeapConfig.NEVER));
    for (int n = 1; countdown.get() <= 0; n++) {
      countdown.set(n);
      Configs.fill(heap, 5000).forEach(heap::free);
      heap.trim();
      int left = countdown.getAndSet(0);
      List<Long> blocks = Configs.fill(heap, 5000);
      assertThat(heap.stats().reservedBytes())
          .isEqualTo(source.outstandingBytes())
          .isGreaterThan(195_000);
      blocks.forEach(heap::free);
      heap.trim();
      assertThat(source.outstandingBytes()).isZero();
      countdown.set(left);
    }
  }

  @ParameterizedTest
  @MethodSource(Configs.GENERAL)
  void aGreedyThreadStarvesNoSmallRequest(String type) {
    open(config(type, 0).maxSize(4 * MIB).chunkSize(64 * KIB).purgeDelay(Duration.ZERO));
    heap.malloc(2 * MIB);
    AtomicBoolean done = new AtomicBoolean();
    Concurrently.run(
        2,
        thread -> {
          if (thread == 0) {
            try {
              IntStream.range(0, 200)
                  .forEach(
                      round ->
                          LongStream.of(Configs.allocate(heap, 100, 2000)).forEach(heap::free));
            } finally {
              done.set(true);
            }
          }
          while (!done.get()) {
            assertThat(heap.tryMalloc(3 * MIB, 1)).isZero();
          }
        });
    assertThat(failures).isEmpty();
  }

  @ParameterizedTest
  @MethodSource(Configs.GENERAL)
  void evictionDoesNeitherTooMuchNorTooLittle(String type) {
    Deque<Long> cache = new ArrayDeque<>();
    open(
        config(type, 0)
            .maxSize(4 * MIB)
            .errorHandler(
                HeapErrorHandler.evicting(
                    () -> {
                      heap.free(cache.removeFirst());
                      return true;
                    })));
    List<Long> blocks = Configs.fill(heap, 32);
    Collections.shuffle(blocks, new Random(1));
    cache.addAll(blocks);
    assertThatThrownBy(() -> heap.malloc(5 * MIB)).isInstanceOf(HeapExhaustedException.class);
    assertThat(cache).hasSameSizeAs(blocks);
    heap.malloc(MIB);
    assertThat(blocks.size() - cache.size()).isGreaterThan(100_000);
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void whatFitsIsNotRefused(String type) {
    open(config(type, 100_001).maxSize(MIB));
    List<Long> blocks = Configs.fill(heap, 100_001);
    Configs.fill(heap, 1);
    heap.free(blocks.get(3));
    heap.free(heap.malloc(100_001));
    heap.freeze();
    assertThat(heap.malloc(heap.stats().largestFreeBlock())).isEqualTo(blocks.get(3));
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void hugeSizesGiveWholeBlocks(String type) {
    assumeTrue(System.getProperty("os.name").equals("Linux"), "untouched pages must cost nothing");
    for (long size : new long[] {(1L << 31) - 1, 1L << 31, (1L << 32) + 1}) {
      try (Heap roomy = Heaps.create(config(type, size).build())) {
        long address = roomy.tryMalloc(size, 1);
        assumeTrue(address != 0, "the system will not promise that much");
        MemorySegment block = roomy.segment(address);
        block.set(JAVA_BYTE, size - 1, (byte) 1);
        assertThat(roomy.stats().usedBytes())
            .isEqualTo(block.byteSize())
            .isBetween(size, size + 15);
      } finally {
        open(config(type, 1));
      }
    }
  }

  @ParameterizedTest
  @MethodSource(Configs.GENERAL)
  void alignmentHoldsOverAnOddlyPlacedRegion(String type) {
    MemorySegment region = Arena.ofAuto().allocate(16 * MIB).asSlice(4099);
    open(Configs.of(type, 0).source(MemorySources.of(region)));
    for (long alignment = 1; alignment <= 2 * MIB; alignment *= 2) {
      long address = heap.malloc(100, alignment);
      heap.malloc(100);
      long moved = heap.realloc(address, 50_000);
      assertThat((address | moved) % Math.max(16, alignment)).isZero();
    }
  }

  @Test
  void closeWaitsForAChunkThatTheTimerHasTakenToTheSource() {
    open(config("tlsf", 0).chunkSize(KIB).purgeDelay(Duration.ofMillis(1)));
    Configs.allocate(heap, 2, KIB);
    Thread closer = Thread.currentThread();
    CountDownLatch timerIsInside = new CountDownLatch(1);
    source.beforeEachCall(
        () -> {
          if (Thread.currentThread() == closer) {
            Uninterruptibles.awaitUninterruptibly(timerIsInside);
          } else {
            timerIsInside.countDown();
            Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
          }
        });
    heap.close();
    assertThat(source.outstandingBytes()).isZero();
    open(config("tlsf", 0));
  }
}
