package dev.heapsmith.core.sync;

import com.google.common.util.concurrent.Uninterruptibles;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.BooleanSupplier;
import jdk.management.VirtualThreadSchedulerMXBean;

/** Gives the scheduler of virtual threads more carriers, when those that it has are all blocked. */
final class SpareCarriers {
  private static final Duration TICK = Duration.ofMillis(5);

  /** Carriers that spin on a lock of C's look busy. They get help too, but only this seldom. */
  private static final int TICKS_IF_BUSY = 200;

  private final VirtualThreadSchedulerMXBean scheduler =
      ManagementFactory.getPlatformMXBean(VirtualThreadSchedulerMXBean.class);
  private final ThreadMXBean threads = ManagementFactory.getThreadMXBean();

  /**
   * Until a wait has ended, adds a carrier for each tick in which virtual threads were queued and
   * the carriers slept. Then it restores the parallelism, and spare carriers retire once idle.
   */
  void addWhile(BooleanSupplier isWaiting) {
    int usual = scheduler.getParallelism();
    int raised = usual;
    try {
      for (int ticks = 1; isWaiting.getAsBoolean(); ticks++) {
        long before = cpuNanosOfCarriers();
        Uninterruptibles.sleepUninterruptibly(TICK);
        // More carriers would only slow down those that are merely short of processors.
        boolean slept = cpuNanosOfCarriers() - before < TICK.toNanos() / 4;
        int mounted = scheduler.getMountedVirtualThreadCount();
        if ((slept || ticks % TICKS_IF_BUSY == 0)
            && mounted >= usual
            && scheduler.getQueuedVirtualThreadCount() > 0) {
          raised = mounted + 1;
          scheduler.setParallelism(raised);
          while (isWaiting.getAsBoolean() && scheduler.getMountedVirtualThreadCount() == mounted) {
            submitFromNewThread();
          }
        }
      }
    } finally {
      if (raised != usual && scheduler.getParallelism() == raised) {
        scheduler.setParallelism(usual);
      }
    }
  }

  private long cpuNanosOfCarriers() {
    ThreadGroup root = Thread.currentThread().getThreadGroup();
    while (root.getParent() != null) {
      root = root.getParent();
    }
    Thread[] all = new Thread[root.activeCount()];
    return Arrays.stream(all, 0, root.enumerate(all))
        .filter(thread -> thread.getClass().getSimpleName().equals("CarrierThread"))
        .mapToLong(carrier -> threads.getThreadCpuTime(carrier.threadId()))
        .sum();
  }

  /**
   * The scheduler starts a carrier only when a task comes to a queue that is empty, or that must
   * grow. A thread keeps to one queue, and a new thread draws one at random.
   */
  private static void submitFromNewThread() {
    Thread submitter = PurgeTimer.newThread(() -> Thread.startVirtualThread(() -> {}));
    submitter.start();
    Uninterruptibles.joinUninterruptibly(submitter);
  }
}
