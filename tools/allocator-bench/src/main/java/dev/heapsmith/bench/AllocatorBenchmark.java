package dev.heapsmith.bench;

import dev.heapsmith.bench.workloads.Workload;
import dev.heapsmith.bench.workloads.Workloads;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** The one JMH benchmark, for garbage and profiles: a workload on an allocator. */
@State(Scope.Thread)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class AllocatorBenchmark {
  @Param("slab")
  public String allocator;

  @Param("churn")
  public String workload;

  private Workload batch;

  /** For JMH. */
  public AllocatorBenchmark() {}

  /** Batches differ in length, so the operations are counted, and JMH reports the time of one. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.OPERATIONS)
  public static class Counter {
    public long operations;

    /** For JMH. */
    public Counter() {}
  }

  /** Runs the benchmark on the kind of thread for which Netty keeps its best caches. */
  public static final class NettyThreads extends ThreadPoolExecutor {
    /** For JMH. */
    public NettyThreads(int threads, String prefix) {
      super(
          threads,
          threads,
          0,
          TimeUnit.SECONDS,
          new LinkedBlockingQueue<>(),
          new DefaultThreadFactory(prefix, true));
    }
  }

  @Setup
  public void open() {
    batch = Workloads.create(workload, allocator);
  }

  @TearDown
  public void close() {
    batch.close();
  }

  @Benchmark
  public void run(Counter counter) {
    counter.operations += batch.run();
  }
}
