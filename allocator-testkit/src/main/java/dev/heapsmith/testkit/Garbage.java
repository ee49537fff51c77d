package dev.heapsmith.testkit;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;

/** Measures what code allocates on the Java heap. */
public final class Garbage {
  private static final int WARM_UP_RUNS = 20;
  private static final int MEASURED_RUNS = 5;

  private Garbage() {}

  /** Returns the least of several runs, since the JVM's own linking allocates now and then. */
  public static long bytesOf(Runnable work) {
    ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);
    long least = Long.MAX_VALUE;
    for (int run = -WARM_UP_RUNS; run < MEASURED_RUNS; run++) {
      long before = threads.getCurrentThreadAllocatedBytes();
      work.run();
      least = run < 0 ? least : Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
    }
    return least;
  }
}
