package dev.heapsmith.bench.workloads;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import java.util.SplittableRandom;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CyclicBarrier;
import java.util.function.Supplier;
import java.util.random.RandomGenerator;
import java.util.stream.IntStream;

/**
 * Many platform threads meet a new heap, and stay while each allocates 300 blocks. An operation is
 * one block.
 */
public record Crowd(Supplier<Heap> heaps, int threads) implements Workload {
  private static final int BLOCKS = 300;

  @Override
  public int run() {
    try (Heap heap = heaps.get()) {
      gather(heap, threads, () -> {});
    }
    return threads * BLOCKS;
  }

  /** Runs an action while all the threads are alive, and hold their blocks. */
  public static void gather(Heap heap, int threads, Runnable meanwhile) {
    CyclicBarrier all = new CyclicBarrier(threads, meanwhile);
    IntStream.range(0, threads)
        .mapToObj(
            seed ->
                Thread.ofPlatform()
                    .start(
                        () -> {
                          RandomGenerator random = new SplittableRandom(seed);
                          for (int i = 0; i < BLOCKS; i++) {
                            heap.segment(heap.malloc(Script.logUniform(random)))
                                .set(JAVA_BYTE, 0, (byte) 1);
                          }
                          try {
                            all.await();
                          } catch (InterruptedException | BrokenBarrierException e) {
                            throw new IllegalStateException(e);
                          }
                        }))
        .toList()
        .forEach(Uninterruptibles::joinUninterruptibly);
  }
}
