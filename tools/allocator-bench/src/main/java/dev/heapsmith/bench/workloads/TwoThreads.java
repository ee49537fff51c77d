package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Futures;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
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
    there = Futures.getUnchecked(other.submit(second::get));
  }

  @Override
  public int run() {
    Future<Integer> theirs = other.submit(there::run);
    return here.run() + Futures.getUnchecked(theirs);
  }

  @Override
  public void close() {
    other.close();
  }
}
