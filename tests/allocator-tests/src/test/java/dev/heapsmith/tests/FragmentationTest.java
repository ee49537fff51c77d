package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import com.google.common.primitives.Longs;
import com.google.common.reflect.Reflection;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.Heaps;
import dev.heapsmith.core.MemorySources;
import dev.heapsmith.core.PlacedHeap;
import dev.heapsmith.core.Placement;
import dev.heapsmith.freelist.FreeListProvider;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.SequencedSet;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** What programs that keep addresses can do about fragmentation. */
@ParameterizedClass
@MethodSource(Configs.ALL)
class FragmentationTest {
  private final String type;
  private final RandomGenerator random = new SplittableRandom(1);

  FragmentationTest(String type) {
    this.type = type;
  }

  @Test
  void relocatingTheSurvivorsGivesTheRestBack() {
    try (Heap heap = Heaps.create(Configs.of(type, 128).build())) {
      long[] all = random.longs(1_000_000, 16, 129).map(heap::malloc).toArray();
      Collections.shuffle(Longs.asList(all), new Random(1));
      Arrays.stream(all, 100_000, all.length).forEach(heap::free);
      IntStream.range(0, 100_000).forEach(i -> heap.set(JAVA_INT, all[i], 0, i));
      IntStream.range(0, 100_000).forEach(i -> all[i] = heap.relocate(all[i]));
      heap.trim();
      assertThat(heap.stats().reservedBytes()).isLessThan(heap.stats().usedBytes() * 13 / 10);
      assertThat(IntStream.range(0, 100_000).filter(i -> heap.get(JAVA_INT, all[i], 0) != i))
          .isEmpty();
      heap.verify();
    }
  }

  /** Returns the most calls that one {@code relocate} makes to the placement of a sparse heap. */
  private static long dearestRelocate(int blocks) {
    AtomicLong calls = new AtomicLong();
    Placement.Factory counting =
        (config, chunkAt) -> {
          Placement real = FreeListProvider.bestFit(config, chunkAt);
          return Reflection.newProxy(
              Placement.class,
              (_, method, arguments) -> {
                calls.incrementAndGet();
                return method.invoke(real, arguments);
              });
        };
    try (Heap heap = new PlacedHeap(Configs.of("freelist chunk-size=16k", 0).build(), counting)) {
      long[] all = Configs.allocate(heap, blocks, 1000);
      IntStream.range(0, blocks / 2).forEach(i -> heap.free(all[2 * i]));
      long most = 0;
      for (int i = 1; i < blocks; i += 2) {
        calls.set(0);
        heap.relocate(all[i]);
        most = Math.max(most, calls.get());
      }
      return most;
    }
  }

  @Test
  void tenTimesTheHeapCostsARelocateNoMore() {
    assertThat(dearestRelocate(40_000)).isLessThan(2 * dearestRelocate(4000));
  }

  @Test
  void aLargePutEvictsItsVictimsAndLittleElse() {
    assumeFalse(type.equals("pool"), "it has one size");
    try (Heap heap = Heaps.create(Configs.of(type, 0).maxSize(64 * MIB).build())) {
      List<Long> filled = Configs.fill(heap, 200);
      Collections.shuffle(filled, new Random(1));
      SequencedSet<Long> entries = new LinkedHashSet<>(filled);
      heap.reconfigure(
          c ->
              c.errorHandler(
                  HeapErrorHandler.evicting(
                      () -> {
                        heap.free(entries.removeFirst());
                        return true;
                      },
                      victim -> {
                        assertThat(entries.remove(victim)).isTrue();
                        heap.free(victim);
                      })));
      heap.malloc(MIB);
      assertThat((filled.size() - entries.size()) * 208L).isLessThan(4 * MIB);
    }
  }

  @Test
  void aFullParentsHandlerMakesTheLargestChildGiveWay() {
    Deque<Long> hoard = new ArrayDeque<>();
    HeapErrorHandler fair =
        failure -> {
          AllocationFailure.Child largest = failure.children().getFirst();
          assertThat(largest.heap().config().name()).isEqualTo("greedy");
          assertThat(largest.reservedBytes()).isGreaterThan(2 * MIB);
          largest.heap().free(hoard.pop());
          return HeapErrorHandler.Action.TRY_AGAIN;
        };
    try (Heap parent =
            Heaps.create(Configs.of("tlsf", 0).maxSize(4 * MIB).errorHandler(fair).build());
        Heap greedy =
            Heaps.create(HeapConfig.builder("greedy").source(MemorySources.of(parent)).build());
        Heap modest =
            Heaps.create(Configs.of(type, 50_000).source(MemorySources.of(parent)).build())) {
      hoard.addAll(Configs.fill(greedy, 5000));
      Configs.allocate(modest, 10, 50_000);
      assertThat(parent.stats().handlerCalls()).isPositive();
      assertThat(modest.stats().handlerCalls()).isZero();
    }
  }
}
