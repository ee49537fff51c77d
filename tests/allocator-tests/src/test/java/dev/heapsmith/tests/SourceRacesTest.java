package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Longs;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls that meet a chunk on its way from the source, or back to it. */
class SourceRacesTest {
  private final CountingSource source = new CountingSource();

  private HeapConfig.Builder config(String type) {
    return Configs.of(type, 0).purgeDelay(HeapConfig.NEVER).source(source);
  }

  private static void besideTrims(Heap heap, int rounds, Runnable round) {
    AtomicBoolean done = new AtomicBoolean();
    Concurrently.run(
        2,
        thread -> {
          try {
            for (int i = 0; thread == 0 && i < rounds; i++) {
              round.run();
            }
            while (thread == 1 && !done.get()) {
              heap.trim();
            }
          } finally {
            done.set(true);
          }
        });
    heap.verify();
  }

  @ParameterizedTest
  @ValueSource(strings = {"slab", "tlsf"})
  void anEmptyHeapServesWhileAnotherThreadReleasesItsChunk(String type) {
    try (Heap heap = Heaps.create(config(type).maxSize(8 * MIB).build())) {
      besideTrims(
          heap,
          30_000,
          () -> List.of(5 * MIB, 6 * MIB).forEach(size -> heap.free(heap.malloc(size))));
    }
  }

  @Test
  void aChunkThatHasJustBeenReleasedIsNotPlaced() {
    try (Heap heap = Heaps.create(config("tlsf").chunkSize(4096).build())) {
      long last = Configs.allocate(heap, 500, 4096)[499];
      besideTrims(
          heap,
          3000,
          () -> {
            heap.free(heap.malloc(4096));
            heap.relocate(last);
            for (int i = 0; i < 70; i++) {
              heap.free(heap.malloc(16));
            }
          });
    }
  }

  @Test
  void aSourceThatFreesBlocksInsideReleaseGetsEachChunkOnce() {
    try (Heap heap = Heaps.create(config("tlsf large-blocks=direct").build())) {
      long first = heap.malloc(4 * MIB);
      Deque<Long> others = new ArrayDeque<>(List.of(heap.malloc(4 * MIB), heap.malloc(4 * MIB)));
      source.beforeEachCall(
          () -> {
            source.beforeEachCall(() -> {});
            others.forEach(heap::free);
          });
      heap.free(first);
      assertThat(heap.stats().reservedBytes()).isZero();
      assertThat(heap.trim()).isZero();
    }
  }

  @Test
  void aGapServesAfterTheSourceHasFailedToResizeItsChunk() {
    AtomicReference<Runnable> duringResize = new AtomicReference<>(() -> {});
    MemorySource rigid =
        new MemorySource() {
          @Override
          public MemorySegment acquire(long size, long alignment) {
            return Arena.ofAuto().allocate(size, alignment);
          }

          @Override
          public void release(MemorySegment chunk) {}

          @Override
          public MemorySegment resize(MemorySegment chunk, long size, long alignment) {
            duringResize.getAndSet(() -> {}).run();
            return null;
          }
        };
    try (Heap heap = Heaps.create(config("tlsf").source(rigid).maxSize(29 * MIB / 4).build())) {
      long block = heap.realloc(heap.malloc(6 * MIB), 4 * MIB);
      Thread rival =
          Thread.ofPlatform().unstarted(() -> heap.free(heap.tryMalloc(3 * MIB / 2, 16)));
      duringResize.set(
          () -> {
            rival.start();
            Concurrently.await(
                "the rival waits", () -> rival.getState() == Thread.State.TIMED_WAITING);
          });
      assertThatThrownBy(() -> heap.realloc(block, 7 * MIB))
          .isInstanceOf(HeapExhaustedException.class);
      Concurrently.await("the rival has ended", () -> !rival.isAlive());
      assertThat(heap.tryMalloc(3 * MIB / 2, 16)).isNotZero();
    }
  }

  @Test
  void aSourceMayWaitForAThreadThatUsesTheHandleWhichIsMoving() {
    CountingSource waiting = new CountingSource();
    try (Handles handles =
        Handles.create(
            Configs.of("tlsf chunk-size=64k purge-delay=0s", 0).source(waiting).build())) {
      long[] all = LongStream.generate(() -> handles.calloc(1000)).limit(1000).toArray();
      long[] kept = IntStream.range(0, 20).mapToLong(i -> all[50 * i]).toArray();
      Arrays.stream(all).filter(handle -> !Longs.contains(kept, handle)).forEach(handles::free);
      waiting.beforeEachCall(
          () ->
              Concurrently.run(
                  1,
                  _ ->
                      Arrays.stream(kept)
                          .forEach(handle -> handles.getAndAdd(JAVA_LONG, handle, 0, 1))));
      assertThat(handles.compact()).isPositive();
      long calls = handles.get(JAVA_LONG, kept[0], 0);
      handles.realloc(kept[0], 4 * MIB);
      waiting.beforeEachCall(() -> {});
      assertThat(handles.get(JAVA_LONG, kept[0], 0))
          .isGreaterThan(calls)
          .isEqualTo(handles.get(JAVA_LONG, kept[1], 0));
    }
  }

  @Test
  void aHandleThatHasShrunkSaysSoThoughItsSourceThenFails() {
    try (Handles handles = Handles.create(config("slab large-blocks=direct").build())) {
      handles.malloc(500);
      long handle = handles.malloc(5 * MIB);
      source.beforeEachCall(
          () -> {
            source.beforeEachCall(() -> {});
            throw new LinkageError("the source is broken");
          });
      assertThat(handles.sizeOf(handles.realloc(handle, 500))).isEqualTo(500);
    }
  }

  @Test
  void aSourceMayWaitForARequestThatADebugHeapRefuses() {
    HeapConfig config =
        config("tlsf debug=true debug-quarantine=0 large-blocks=direct").maxSize(16 * MIB).build();
    try (Heap heap = Heaps.create(config)) {
      long[] blocks = Configs.allocate(heap, 2, 6 * MIB);
      AtomicLong served = new AtomicLong(-1);
      source.beforeEachCall(
          () -> {
            source.beforeEachCall(() -> {});
            Concurrently.run(1, _ -> served.set(heap.tryMalloc(12 * MIB, 16)));
          });
      heap.free(blocks[0]);
      assertThat(served).hasValue(0);
      heap.free(blocks[1]);
    }
  }

  @Test
  void aSourceThatHoldsUpItsHeapsTimerHoldsUpNoOther() {
    CountingSource stuck = new CountingSource();
    Semaphore going = new Semaphore(0);
    try (Heap slow = Heaps.create(Configs.of("tlsf purge-delay=50ms", 0).source(stuck).build());
        Heap other = Heaps.create(Configs.of("tlsf purge-delay=50ms", 0).build())) {
      long block = slow.malloc(1000);
      stuck.beforeEachCall(going::acquireUninterruptibly);
      slow.free(block);
      try {
        Concurrently.await("the timer is in the source", going::hasQueuedThreads);
        other.free(other.malloc(1000));
        Concurrently.await(
            "the other heap gives its memory back", () -> other.stats().reservedBytes() == 0);
      } finally {
        going.release(Integer.MAX_VALUE / 2);
      }
    }
  }

  @Test
  void slackDoesNotWrapInAHeapAboveItsLimit() {
    try (Heap heap = Heaps.create(config("tlsf").build())) {
      long block = Configs.allocate(heap, 2, 100)[0];
      heap.malloc(4 * MIB);
      heap.reconfigure(c -> c.maxSize(MIB));
      assertThatThrownBy(() -> heap.realloc(block, Long.MAX_VALUE))
          .isInstanceOf(HeapExhaustedException.class);
      assertThat(heap.stats().liveBlocks()).isEqualTo(3);
    }
  }

  @Test
  void aStaleSegmentOfAFormerGrandchildCrashesNothing() {
    assertThat(Programs.run(Programs.java(List.of(Programs.NATIVE_ACCESS), Orphan.class)))
        .isEmpty();
  }

  static final class Orphan {
    public static void main(String[] args) {
      MemorySegment stale = leaveAStaleSegment();
      System.gc();
      try (Heap other = Heaps.create(Configs.of("tlsf", 0).build())) {
        long block = other.allocate(100).fill((byte) 1).address();
        assertThat(stale.get(JAVA_LONG, 0)).isZero();
        other.free(block);
      }
    }

    private static MemorySegment leaveAStaleSegment() {
      try (Heap top = Heaps.create(Configs.of("tlsf", 0).build());
          Heap middle = Heaps.create(Configs.of("tlsf", 0).source(MemorySources.of(top)).build())) {
        Heap bottom = Heaps.create(Configs.of("slab", 0).source(MemorySources.of(middle)).build());
        MemorySegment block = bottom.allocate(100, 16);
        bottom.free(block);
        bottom.trim();
        return block;
      }
    }
  }
}
