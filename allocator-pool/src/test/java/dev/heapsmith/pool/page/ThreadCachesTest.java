package dev.heapsmith.pool.page;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.Heaps;
import dev.heapsmith.testkit.Concurrently;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Who gets a cache, and when a cache gets pages. */
class ThreadCachesTest {
  private static final int CROWD = 40;

  @AutoClose
  private final Heap heap =
      Heaps.create(
          HeapConfig.builder("caches")
              .type("pool")
              .option("block-size", 64)
              .maxSize(4 << 20)
              .purgeDelay(HeapConfig.NEVER)
              .build());

  private final Slots slots = partOf(heap, "slots", Slots.class);
  private final Depot depot = partOf(slots, "depot", Depot.class);

  private static <T> T partOf(Object whole, String name, Class<T> type) {
    try {
      Field field = whole.getClass().getDeclaredField(name);
      field.setAccessible(true);
      return type.cast(field.get(whole));
    } catch (ReflectiveOperationException e) {
      throw new LinkageError(name, e);
    }
  }

  private void churn(int calls) {
    IntStream.range(0, calls).forEach(_ -> heap.free(heap.malloc(64)));
  }

  /** Counts the threads of a crowd that have a cache after some calls each, while all are alive. */
  private int cachesAfter(int calls) {
    AtomicInteger count = new AtomicInteger();
    Phaser allDone = new Phaser(CROWD);
    Concurrently.run(
        CROWD,
        _ -> {
          churn(calls);
          count.addAndGet(ThreadCaches.own(slots.cacheTable()) == null ? 0 : 1);
          allDone.arriveAndAwaitAdvance();
        });
    return count.get();
  }

  @Test
  void aFewThreadsGetOneAtOnceAndTheRestOnceBusy() {
    assertThat(cachesAfter(100)).isBetween(2, 16);
    assertThat(cachesAfter(5000)).isEqualTo(CROWD);
  }

  @Test
  void onlyAFewThreadsKeepACacheThatHasNoPages() {
    AtomicInteger count = new AtomicInteger();
    Phaser step = new Phaser(CROWD);
    Concurrently.run(
        CROWD,
        thread -> {
          churn(5000);
          step.arriveAndAwaitAdvance();
          if (thread == 0) {
            heap.trim();
          }
          step.arriveAndAwaitAdvance();
          count.addAndGet(ThreadCaches.own(slots.cacheTable()) == null ? 0 : 1);
          step.arriveAndAwaitAdvance();
        });
    assertThat(count.get()).isBetween(2, 16);
  }

  @Test
  void virtualThreadsShareTheirCarriers() {
    Concurrently.run(Thread.ofVirtual(), 2000, _ -> churn(10));
    assertThat(depot.borrowers().size()).isBetween(1, Runtime.getRuntime().availableProcessors());
  }

  @Test
  void aRepeatedBurstNeedsNoRefillOrSpill() {
    int burst = Stacks.MAX_DEPTH / 2;
    for (int round = 0; round < 3; round++) {
      Stream.generate(() -> heap.malloc(64)).limit(burst).toList().forEach(heap::free);
    }
    ThreadCache cache = requireNonNull(ThreadCaches.own(slots.cacheTable()));
    List<Long> blocks = Stream.generate(() -> cache.tryAllocate(1)).limit(burst).toList();
    assertThat(blocks).doesNotContain(0L).allMatch(cache::tryFree);
  }

  @Test
  void afterARefusalNoCacheHasPagesUntilTheHeapHasServedForAWhile() {
    Stream.generate(() -> heap.tryMalloc(64, 1))
        .takeWhile(block -> block != 0)
        .toList()
        .forEach(heap::free);
    churn(4000);
    assertThat(depot.borrowers()).isEmpty();
    churn(200);
    assertThat(depot.borrowers()).hasSize(1);
  }

  @Test
  void aThreadsOwnCallsGoOnWhileAnotherHoldsTheDepot() throws Exception {
    try (ExecutorService owner = Executors.newSingleThreadExecutor()) {
      owner.submit(() -> churn(10)).get();
      synchronized (depot) {
        assertThat(owner.submit(() -> churn(10))).succeedsWithin(Duration.ofSeconds(10));
      }
    }
  }
}
