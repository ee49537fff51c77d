package dev.heapsmith.tests;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Epochs;
import dev.heapsmith.testkit.Concurrently;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Draws reads, retires and trims at random, beside a model that knows which reads began before each
 * block was retired. It takes {@code -Dmodel.seed} and {@code -Dmodel.minutes}.
 */
class EpochsModelTest {
  private static final int SEEDS_IN_THE_BUILD = 20;
  private static final int STEPS = 250;
  private static final List<String> TYPES =
      List.of("slab", "tlsf", "freelist", "pool", "slab debug=true");

  /** A retired block, which holds the number of the step that retired it. */
  private record Retired(long address, long size, int step) {}

  private record Read(int step, Runnable end) {}

  @Test
  @Timeout(value = 1, unit = TimeUnit.DAYS)
  void aBlockStaysExactlyAsLongAsAnEarlierRead() {
    Seeds seeds = Seeds.chosen(SEEDS_IN_THE_BUILD, Duration.ofMinutes(10));
    long deadline = System.nanoTime() + seeds.time().toNanos();
    for (long passed = 0; passed < seeds.count() && deadline - System.nanoTime() > 0; passed++) {
      long seed = seeds.first() + passed;
      assertDoesNotThrow(() -> run(new SplittableRandom(seed)), "Repeat with -Dmodel.seed=" + seed);
    }
  }

  private static void run(RandomGenerator random) {
    List<Read> reads = new ArrayList<>();
    List<Retired> held = new ArrayList<>();
    try (Heap heap =
        Heaps.create(Configs.of(TYPES.get(random.nextInt(TYPES.size())), 4096).build())) {
      Epochs epochs = Epochs.of(heap);
      Deque<Read> ownReads = new ArrayDeque<>();
      for (int step = 0; step < STEPS; step++) {
        switch (random.nextInt(10)) {
          case 0 -> reads.add(new Read(step, new OpenRead(epochs, random.nextBoolean())::close));
          case 1, 2 -> {
            if (!reads.isEmpty()) {
              reads.remove(random.nextInt(reads.size())).end.run();
            }
          }
          case 3 -> ownReads.push(new Read(step, epochs.read()::close));
          case 4, 5 -> {
            if (!ownReads.isEmpty()) {
              ownReads.pop().end.run();
            }
          }
          case 6 -> checkOnlyTheHeldRemain(epochs, held);
          default -> {
            long block = heap.malloc(random.nextInt(4, 4096));
            heap.set(JAVA_INT, block, 0, step);
            held.add(new Retired(block, heap.sizeOf(block), step));
            epochs.retire(block);
          }
        }
        int oldest =
            Stream.concat(reads.stream(), ownReads.stream())
                .mapToInt(Read::step)
                .min()
                .orElse(STEPS);
        held.removeIf(block -> block.step < oldest);
        for (Retired block : held) {
          assertThat(heap.get(JAVA_INT, block.address, 0)).isEqualTo(block.step);
        }
        assertThat(epochs.oldestReadAge().isZero()).isEqualTo(oldest == STEPS);
      }
      Stream.concat(reads.stream(), ownReads.stream()).forEach(read -> read.end.run());
      epochs.close();
      assertThat(heap.stats().liveBlocks()).isZero();
      heap.verify();
    }
  }

  private static void checkOnlyTheHeldRemain(Epochs epochs, List<Retired> held) {
    epochs.heap().trim();
    long bytes = held.stream().mapToLong(Retired::size).sum();
    // The timer may be in the middle of a free.
    Concurrently.await("the others have gone", () -> epochs.retiredBytes() == bytes);
    assertThat(epochs.heap().stats().liveBlocks()).isEqualTo(held.size());
    for (Retired block : held) {
      assertThatExceptionOfType(InvalidBlockException.class)
          .isThrownBy(() -> epochs.retire(block.address));
    }
  }
}
