package dev.heapsmith.bench.workloads;

/** A fixed batch of operations that can be run again and again. */
public interface Workload extends AutoCloseable {
  /** Runs one batch, and returns how many operations it had. */
  int run();

  @Override
  default void close() {}
}
