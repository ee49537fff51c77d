package dev.heapsmith.testkit;

import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.Sizes;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The main class of a JVM that uses a heap while its Java heap has ever so little room. Its
 * arguments are keys and values.
 */
final class FullJavaHeap {
  static final int TYPE_NOT_FOUND = 3;

  private static final int STEPS = 24;

  private static Object @Nullable [] ballast;

  private FullJavaHeap() {}

  public static void main(String[] args) {
    HeapConfig.Builder config =
        HeapConfig.builder("full")
            .chunkSize(64 * 1024)
            .purgeDelay(Duration.ofMillis(50))
            .option("debug-quarantine", 0);
    for (int i = 0; i < args.length; i += 2) {
      config.option(args[i], args[i + 1]);
    }
    String type = config.build().type();
    if (Heaps.providers().stream().noneMatch(provider -> provider.name().equals(type))) {
      System.exit(TYPE_NOT_FOUND);
    }
    Thread.ofPlatform().daemon().start(FullJavaHeap::endAHang);
    Heap heap = Heaps.create(config.build());
    long size =
        Math.min(
            60_000, heap.config().option("block-size").map(Sizes::parse).orElse(Long.MAX_VALUE));
    // The JDK cannot link a lambda a second time, so the timer's too must have run while there is
    // room.
    new EveryCall(heap, size).all().forEach(Runnable::run);
    EveryCall.checkRecovered(heap);
    new EveryCall(heap, size).all().forEach(Runnable::run);
    int failures = growWhileFull(heap, size);
    ballast = null;
    assertTrue(failures > 0, "the Java heap was never full");
    EveryCall.checkRecovered(heap);
  }

  private static void endAHang() {
    long start = System.nanoTime();
    while (System.nanoTime() - start < 60_000_000_000L) {
      LockSupport.parkNanos(1_000_000_000);
    }
    Runtime.getRuntime().halt(1);
  }

  /** Each try has a little more room than the last, and so gets a step further. */
  private static int growWhileFull(Heap heap, long size) {
    int failures = 0;
    fill(64 * 1024);
    for (int step = 0; step < STEPS; step++) {
      // Each time, as the timer's thread may have let go of something since.
      fill(0);
      for (int link = 0; link < step * step / 2 && ballast != null; link++) {
        ballast = (Object[]) ballast[0];
      }
      try {
        for (long bytes = 0; bytes < 64 * 1024; bytes += size) {
          heap.malloc(step % 2 == 0 ? size : Math.min(size, 4000));
        }
      } catch (OutOfMemoryError | HeapExhaustedException expected) {
        failures++;
      }
    }
    return failures;
  }

  @SuppressWarnings("EmptyCatch")
  private static void fill(int bytesPerLink) {
    try {
      while (true) {
        ballast = new Object[] {ballast, bytesPerLink == 0 ? null : new byte[bytesPerLink]};
      }
    } catch (OutOfMemoryError full) {
      // As wanted.
    }
  }
}
