package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.KIB;
import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.mockito.Mockito.mock;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.BlockVisitor;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapCorruptedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;
import org.mockito.AdditionalAnswers;

/** Ordinary accidents neither hang a heap nor lose its memory. */
@ParameterizedClass
@MethodSource(Configs.ALL)
class AccidentsTest {
  private final CountingSource source = new CountingSource();
  private final String type;
  private final HeapConfig.Builder config;

  AccidentsTest(String type) {
    this.type = type;
    config = Configs.of(type, 1024).chunkSize(64 * KIB).purgeDelay(HeapConfig.NEVER).source(source);
  }

  @Test
  void interruptedWaitersLeaveTheirCarriers() {
    assertThat(
            Programs.run(
                Programs.java(
                    List.of(Programs.NATIVE_ACCESS, "-Djdk.virtualThreadScheduler.parallelism=1"),
                    Interrupted.class,
                    type)))
        .isEmpty();
  }

  static final class Interrupted {
    public static void main(String[] args) {
      CountingSource slow = new CountingSource();
      Heap heap =
          Heaps.create(Configs.of(args[0], 500_000).chunkSize(4 * MIB).source(slow).build());
      slow.beforeEachCall(() -> Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(20)));
      heap.malloc(100);
      AtomicBoolean slept = new AtomicBoolean();
      AtomicInteger served = new AtomicInteger();
      Thread.startVirtualThread(
          () ->
              heap.walk(
                  (address, size, used) -> {
                    if (!slept.getAndSet(true)) {
                      Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(200));
                    }
                  }));
      Concurrently.await("the walk has begun", slept::get);
      for (int i = 0; i < 50; i++) {
        Thread.startVirtualThread(
            () -> {
              Thread.currentThread().interrupt();
              heap.malloc(500_000);
              served.addAndGet(Thread.interrupted() ? 1 : 0);
            });
      }
      Concurrently.await("all are served, and still interrupted", () -> served.get() == 50);
    }
  }

  @Test
  void aWrappedParentStaysOpenUnderAChildsArena() {
    Heap parent = Heaps.create(Configs.of("tlsf", 0).build());
    try (parent;
        Heap child =
            Heaps.create(config.source(new CountingSource(MemorySources.of(parent))).build());
        Arena arena = child.openArena()) {
      MemorySegment segment = arena.allocate(8);
      assertThatThrownBy(parent::close).isInstanceOf(IllegalStateException.class);
      assertThat(segment.get(JAVA_LONG, 0)).isZero();
    }
  }

  @Test
  void growthThatRacesWithCloseThrowsOnlyThatTheHeapIsClosed() {
    for (int round = 0; round < 300; round++) {
      Heap heap = Heaps.create(config.build());
      int lead = round;
      Concurrently.run(
          2,
          thread -> {
            if (thread == 0) {
              Concurrently.await("the other runs", () -> heap.stats().allocations() > lead);
              heap.close();
              return;
            }
            assertThatThrownBy(
                    () -> {
                      while (true) {
                        heap.free(heap.malloc(100));
                        heap.tryMalloc(1L << 50, 1);
                      }
                    })
                .isExactlyInstanceOf(IllegalStateException.class);
          });
    }
  }

  @Test
  void aDamagedBlockTakesNoOtherOutOfTheQuarantineWithIt() {
    Heap heap = Heaps.create(config.option("debug", true).option("debug-stack-depth", 0).build());
    long[] blocks = Configs.allocate(heap, 200, 1024);
    MemorySegment stale = heap.segment(blocks[3]);
    LongStream.of(blocks).forEach(heap::free);
    stale.fill((byte) 1);
    assertThatThrownBy(heap::trim).isInstanceOf(HeapCorruptedException.class);
    heap.trim();
    assertThat(source.outstandingBytes()).isZero();
    heap.close();
  }

  @Test
  @SuppressWarnings("restricted")
  void damageToTheInnerHeapTakesNoBatchOutOfTheQuarantine() {
    assumeTrue(type.equals("tlsf"), "the damage is to one of its tags");
    Heap heap = Heaps.create(config.option("debug", true).build());
    long[] blocks = Configs.allocate(heap, 20, 1024);
    // Past the last block's guard lies the tag of the free memory above it.
    heap.segment(blocks[19]).reinterpret(2048).set(JAVA_LONG, 1024 + 16, -1);
    IntStream.range(0, 20).forEach(i -> heap.free(blocks[19 - i]));
    assertThatThrownBy(heap::trim).isInstanceOf(HeapCorruptedException.class);
    heap.trim();
    assertThat(source.outstandingBytes()).isZero();
    heap.close();
  }

  @Test
  void aVisitorThatReconfiguresBesideAnotherThreadIsRefused() {
    Heap heap = Heaps.create(config.build());
    heap.malloc(8);
    FutureTask<Void> change = new FutureTask<>(() -> heap.reconfigure(c -> c.maxSize(MIB)), null);
    Thread operator = Thread.ofPlatform().daemon().unstarted(change);
    BlockVisitor reconfiguring =
        (address, size, used) -> {
          operator.start();
          Concurrently.await("the other waits", () -> operator.getState() != Thread.State.RUNNABLE);
          heap.reconfigure(c -> c.maxSize(2 * MIB));
        };
    Concurrently.run(
        1,
        _ ->
            assertThatThrownBy(() -> heap.walk(reconfiguring))
                .isInstanceOf(IllegalStateException.class));
    assertThat(change).succeedsWithin(Duration.ofSeconds(10));
    assertThat(heap.config().maxSize()).isEqualTo(MIB);
    heap.close();
  }

  @Test
  void noMonitorIsHeldWhileTheSourceIsCalled() {
    List<Object> held = new CopyOnWriteArrayList<>();
    MemorySource watched =
        mock(
            MemorySource.class,
            call -> {
              held.addAll(Monitors.held());
              return AdditionalAnswers.delegatesTo(source).answer(call);
            });
    try (Heap heap = Heaps.create(config.source(watched).option("debug", true).build())) {
      LongStream.of(Configs.allocate(heap, 300, 1000)).forEach(heap::free);
      heap.reconfigure(c -> c.maxSize(128 * KIB).purgeDelay(Duration.ZERO));
      if (type.equals("pool")) {
        heap.reconfigure(c -> c.option("reserve", 100));
      }
      heap.trim();
    }
    assertThat(source.releases()).isPositive();
    assertThat(held).isEmpty();
  }

  @Test
  void anErrorFromReleaseStrandsNoBudget() {
    try (Heap heap = Heaps.create(config.maxSize(256 * KIB).build())) {
      List<Long> blocks = Configs.fill(heap, 1000);
      blocks.forEach(heap::free);
      source.beforeEachCall(
          () -> {
            throw new LinkageError("the source is broken");
          });
      assertThatThrownBy(heap::trim).isInstanceOf(LinkageError.class);
      source.beforeEachCall(() -> {});
      assertThat(heap.trim()).isEqualTo(256 * KIB);
      assertThat(Configs.fill(heap, 1000)).hasSizeGreaterThanOrEqualTo(blocks.size());
    }
    assertThat(source.outstandingBytes()).isZero();
  }

  @Test
  void aChunkWhoseReleaseWasCutShortIsNeverUsedAgain() {
    try (Arena arena = Arena.ofShared()) {
      Set<Long> gone = new HashSet<>();
      MemorySource halfReleasing =
          new MemorySource() {
            @Override
            public MemorySegment acquire(long size, long alignment) {
              return arena.allocate(size, alignment);
            }

            @Override
            public void release(MemorySegment chunk) {
              if (gone.add(chunk.address()) && gone.size() == 1) {
                throw new LinkageError("the source broke after it had let the chunk go");
              }
            }
          };
      try (Heap heap =
          Heaps.create(HeapConfig.builder("doubt").type("tlsf").source(halfReleasing).build())) {
        long first = heap.malloc(100);
        heap.free(first);
        assertThatThrownBy(heap::trim).isInstanceOf(LinkageError.class);
        assertThat(heap.malloc(100)).isNotEqualTo(first);
      }
    }
  }

  @Test
  void anErrorFromAParentsSourceLeavesTheChildNoChunkThatItHasGivenBack() {
    HeapConfig.Builder direct =
        Configs.of("tlsf large-blocks=direct", 0).chunkSize(16 * KIB).source(source);
    try (Heap parent = Heaps.create(direct.build());
        Heap child = Heaps.create(config.source(MemorySources.of(parent)).build())) {
      child.free(child.malloc(1000));
      AtomicBoolean broken = new AtomicBoolean(true);
      source.beforeEachCall(
          () -> {
            if (broken.getAndSet(false)) {
              throw new LinkageError("the source is broken");
            }
          });
      Throwable thrown = catchThrowable(child::trim);
      assertThat(broken).as("the source was called, and trim threw %s", thrown).isFalse();
      child.trim();
      assertThat(parent.stats().liveBlocks()).isZero();
      assertThat(child.stats().reservedBytes()).isZero();
      child.free(child.malloc(1000));
    }
  }
}
