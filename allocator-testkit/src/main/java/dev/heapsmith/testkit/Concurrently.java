package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Runs test code on other threads, and brings their failures back. */
public final class Concurrently {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private Concurrently() {}

  /** Runs a task on platform threads that start together, each with its index, until all end. */
  public static void run(int threads, IntConsumer task) {
    Phaser start = new Phaser(threads);
    run(
        Thread.ofPlatform().daemon(),
        threads,
        index -> {
          start.arriveAndAwaitAdvance();
          task.accept(index);
        });
  }

  /** Runs a task on threads of a given kind, until all end. */
  public static void run(Thread.Builder builder, int threads, IntConsumer task) {
    AtomicReference<Throwable> failure = new AtomicReference<>();
    builder.uncaughtExceptionHandler((thread, e) -> failure.compareAndSet(null, e));
    List<Thread> started =
        IntStream.range(0, threads).mapToObj(i -> builder.start(() -> task.accept(i))).toList();
    for (Thread thread : started) {
      try {
        if (!thread.join(PATIENCE)) {
          throw new AssertionError(
              "a thread hangs at " + Arrays.toString(thread.getStackTrace()), failure.get());
        }
      } catch (InterruptedException e) {
        throw new AssertionError(e);
      }
    }
    if (failure.get() != null) {
      throw new AssertionError("a thread threw " + failure.get(), failure.get());
    }
  }

  /** Waits for something that another thread does, and fails if it has not happened in 10 s. */
  public static void await(String what, BooleanSupplier condition) {
    long deadline = System.nanoTime() + Duration.ofSeconds(10).toNanos();
    while (!condition.getAsBoolean()) {
      assertTrue(deadline - System.nanoTime() > 0, "waited in vain until " + what);
      LockSupport.parkNanos(Duration.ofMillis(2).toNanos());
    }
  }
}
