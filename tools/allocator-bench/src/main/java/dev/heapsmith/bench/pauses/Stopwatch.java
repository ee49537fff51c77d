package dev.heapsmith.bench.pauses;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Times the calls of the one thread that made it. */
final class Stopwatch {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  /**
   * Reading a thread's processor time costs as much as a put, so it is read only this often. A
   * call's processor time may be this much too high.
   */
  private static final long READING_NANOS = 100_000;

  final Histogram calls = new Histogram();
  final long startedAt = System.nanoTime();
  long endedAt = startedAt;
  long worstNanos;
  long worstProcessorNanos;

  private final long firstReading = THREADS.getCurrentThreadCpuTime();
  private long lastReading = firstReading;
  private long lastReadAt = startedAt;

  /** Loads the classes that a reading needs, which would otherwise be charged to the calls. */
  static void load() {
    new Stopwatch().time(() -> {});
  }

  void time(Runnable call) {
    long start = System.nanoTime();
    call.run();
    endedAt = System.nanoTime();
    long nanos = endedAt - start;
    calls.add(nanos);
    worstNanos = Math.max(worstNanos, nanos);
    long processorNanos = endedAt - lastReadAt < READING_NANOS ? nanos : Math.min(nanos, read());
    worstProcessorNanos = Math.max(worstProcessorNanos, processorNanos);
  }

  /** Returns the processor time from the start to the last reading. */
  long processorNanos() {
    return lastReading - firstReading;
  }

  /** Returns the processor time since the last reading. */
  long read() {
    long previous = lastReading;
    lastReading = THREADS.getCurrentThreadCpuTime();
    lastReadAt = endedAt;
    return lastReading - previous;
  }
}
