package dev.heapsmith.bench.workloads;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;

/** Runs two halves of a workload at once, on threads that last. Their operations add up. */
final class TwoThreads implements Workload {
  private final ExecutorService other =
      Executors.newSingleThreadExecutor(new DefaultThreadFactory("other", true));
  private final Workload here;
  private final Workload there;

  /** Makes each half on the thread that will run it. */
  TwoThreads(Supplier<Workload> first, Supplier<Workload> second) {
    here = first.get();
    there = CompletableFuture.supplyAsync(second, other).join();
  }

  @Override
  public int run() {
    CompletableFuture<Integer> theirs = CompletableFuture.supplyAsync(there::run, other);
    return here.run() + theirs.join();
  }

  @Override
  public void close() {
    other.close();
  }
}
