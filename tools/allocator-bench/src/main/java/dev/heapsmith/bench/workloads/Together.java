package dev.heapsmith.bench.workloads;

import com.google.common.util.concurrent.Uninterruptibles;
import io.netty.util.concurrent.FastThreadLocalThread;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** Runs a task on many new threads at once, of the kind for which Netty keeps its best caches. */
public final class Together {
  private Together() {}

  /**
   * Gives each task its index, and fails if any does. No thread ends before the last task, as an
   * allocator would take back what it had cached.
   */
  public static void run(int count, IntConsumer task) {
    CountDownLatch started = new CountDownLatch(count);
    CountDownLatch finished = new CountDownLatch(count);
    AtomicReference<RuntimeException> failure = new AtomicReference<>();
    IntConsumer member =
        index -> {
          meet(started);
          try {
            task.accept(index);
          } catch (RuntimeException | Error e) {
            failure.compareAndSet(null, new IllegalStateException("thread " + index, e));
          }
          meet(finished);
        };
    List<Thread> threads =
        IntStream.range(0, count)
            .<Thread>mapToObj(index -> new FastThreadLocalThread(() -> member.accept(index)))
            .toList();
    threads.forEach(Thread::start);
    threads.forEach(Uninterruptibles::joinUninterruptibly);
    RuntimeException first = failure.get();
    if (first != null) {
      throw first;
    }
  }

  private static void meet(CountDownLatch all) {
    all.countDown();
    Uninterruptibles.awaitUninterruptibly(all);
  }
}
