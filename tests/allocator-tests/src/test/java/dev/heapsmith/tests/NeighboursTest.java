package dev.heapsmith.tests;

import static dev.heapsmith.tests.Configs.MIB;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.DecoratingHeap;
import dev.heapsmith.spi.HeapDecorator;
import dev.heapsmith.spi.Option;
import dev.heapsmith.testkit.Concurrently;
import dev.heapsmith.testkit.CountingSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** No call reaches a block that is another caller's. */
class NeighboursTest {
  @ParameterizedTest
  @MethodSource(Configs.GENERAL)
  void aReallocSparesABlockThatJoinedItsChunkDuringACallToTheSource(String type) {
    CountingSource source = new CountingSource();
    HeapConfig.Builder config =
        Configs.of(type, 0).maxSize(64 * MIB).purgeDelay(HeapConfig.NEVER).source(source);
    try (Heap heap = Heaps.create(config.build())) {
      long growing = heap.malloc(5 * MIB);
      long spare = heap.malloc(8 * MIB);
      List<Long> fillers = Configs.fill(heap, 40_000);
      IntStream.range(0, fillers.size())
          .filter(i -> i % 6 == 0)
          .forEach(i -> heap.free(fillers.get(i)));
      // The only long hole is then the end of this block's chunk, and growth must release a chunk.
      long shrunk = heap.realloc(growing, 4 * MIB);
      heap.free(spare);
      AtomicLong neighbour = new AtomicLong();
      source.beforeEachCall(
          () -> {
            source.beforeEachCall(() -> {});
            Concurrently.run(
                1,
                _ -> {
                  neighbour.set(heap.malloc(500_000));
                  heap.set(JAVA_LONG, neighbour.get(), 0, 42L);
                  // This plans a compaction, which takes sparse chunks out of use.
                  heap.relocate(shrunk);
                });
          });
      assertThat(catchThrowable(() -> heap.realloc(shrunk, 9 * MIB)))
          .satisfiesAnyOf(
              thrown -> assertThat(thrown).isNull(),
              thrown -> assertThat(thrown).isInstanceOf(HeapExhaustedException.class));
      assertThat(heap.get(JAVA_LONG, neighbour.get(), 0)).isEqualTo(42);
      heap.verify();
    }
  }

  @ParameterizedTest
  @CsvSource({"tlsf, 64", "freelist, 64", "slab, 3145728"})
  void aSegmentThatRacesWithFreeHasItsOwnSizeOrThrows(String type, long size) {
    try (Heap heap = Heaps.create(Configs.of(type, 0).build())) {
      // Its neighbours stay, so no larger block can ever lie at this address.
      long home = Configs.allocate(heap, 3, size)[1];
      long larger = 8 * size;
      AtomicBoolean done = new AtomicBoolean();
      Concurrently.run(
          7,
          thread -> {
            switch (thread) {
              case 0 -> {
                Uninterruptibles.sleepUninterruptibly(Duration.ofSeconds(1));
                done.set(true);
              }
              case 1 -> {
                for (long block = home; !done.get(); ) {
                  heap.free(heap.malloc(larger));
                  heap.free(block);
                  block = heap.malloc(size);
                  for (int spin = 0; spin < 60; spin++) {
                    Thread.onSpinWait();
                  }
                }
              }
              case 2, 3 ->
                  assertThat(largestSizeSeen(heap, home, done)).isBetween(size, larger - 1);
              default -> {
                // Each wake-up may take a reader off its processor in mid-call.
                while (!done.get()) {
                  LockSupport.parkNanos(1000);
                }
              }
            }
          });
    }
  }

  @SuppressWarnings("EmptyCatch")
  private static long largestSizeSeen(Heap heap, long block, AtomicBoolean done) {
    long largest = 0;
    while (!done.get()) {
      try {
        largest = Math.max(largest, heap.segment(block).byteSize());
      } catch (InvalidBlockException freed) {
        // It is live again in a moment.
      }
    }
    return largest;
  }

  @ParameterizedTest
  @MethodSource(Configs.ALL)
  void debugSparesTheBlockOfADecoratorBeneathIt(String type, @TempDir Path folder)
      throws IOException {
    Path services = Files.createDirectories(folder.resolve("META-INF/services"));
    Files.writeString(services.resolve(HeapDecorator.class.getName()), Audit.class.getName());
    CountingSource source = new CountingSource();
    HeapConfig.Builder config =
        Configs.of(type + " audit=true debug=true debug-quarantine=0", 100_000)
            .purgeDelay(Duration.ofMillis(10))
            .source(source);
    ContextLoader.with(
        folder,
        () -> {
          try (Heap heap = Heaps.create(config.build())) {
            LongStream.of(Configs.allocate(heap, 30, 100_000)).forEach(heap::free);
            Concurrently.await("the timer has run", () -> source.releases() > 0);
            heap.trim();
            heap.verify();
            assertThat(Audit.latest.ownValue()).isEqualTo(42);
          }
        });
  }

  /** A decorator that keeps a block of its own in the heap beneath it. */
  public static final class Audit implements HeapDecorator {
    private static volatile AuditedHeap latest;

    @Override
    public String name() {
      return "audit";
    }

    @Override
    public List<Option<?>> options() {
      return List.of(Option.flag("audit", false, "keep a block"));
    }

    @Override
    public Heap decorate(HeapConfig config, Function<HeapConfig, Heap> inner) {
      latest = new AuditedHeap(config, inner);
      return latest;
    }
  }

  private static final class AuditedHeap extends DecoratingHeap {
    private final long own;

    AuditedHeap(HeapConfig config, Function<HeapConfig, Heap> factory) {
      super(config, factory, UnaryOperator.identity());
      own = inner.malloc(64);
      inner.set(JAVA_LONG, own, 0, 42L);
    }

    long ownValue() {
      return inner.get(JAVA_LONG, own, 0);
    }
  }
}
