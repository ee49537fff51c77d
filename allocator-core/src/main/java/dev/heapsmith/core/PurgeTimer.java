package dev.heapsmith.core;

import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one daemon thread that ages all heaps. It ends soon after its last task does, and holds its
 * targets weakly, so a forgotten heap keeps neither the JVM nor a class loader alive.
 */
public final class PurgeTimer {
  private static final Logger log = LoggerFactory.getLogger(PurgeTimer.class);
  private static final Duration SHORTEST_PERIOD = Duration.ofMillis(25);
  private static final ScheduledThreadPoolExecutor EXECUTOR = newExecutor();

  private PurgeTimer() {}

  /**
   * Runs an action at each period until it is cancelled or its target is collected.
   *
   * @param action must not capture the target
   */
  public static <T> Future<?> every(Duration period, T target, Consumer<T> action) {
    long nanos = Math.max(period.toNanos(), SHORTEST_PERIOD.toNanos());
    WeakReference<T> weak = new WeakReference<>(target);
    Runnable tick =
        () -> {
          T alive = weak.get();
          if (alive == null) {
            // A periodic task that throws is not run again.
            throw new CancellationException();
          }
          runLogged(() -> action.accept(alive));
        };
    return EXECUTOR.scheduleWithFixedDelay(tick, nanos, nanos, TimeUnit.NANOSECONDS);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Errors are logged.
  static void once(Duration delay, Runnable action) {
    EXECUTOR.schedule(() -> runLogged(action), delay.toNanos(), TimeUnit.NANOSECONDS);
  }

  private static void runLogged(Runnable action) {
    try {
      action.run();
    } catch (RuntimeException | OutOfMemoryError e) {
      log.warn("Giving back unused memory failed; it is tried again later", e);
    }
  }

  /** Makes a thread that keeps nothing of its creator's. */
  public static Thread newThread(Runnable task) {
    Thread thread =
        Thread.ofPlatform()
            .name("heapsmith-purge")
            .daemon()
            .inheritInheritableThreadLocals(false)
            .unstarted(task);
    thread.setContextClassLoader(null);
    return thread;
  }

  private static ScheduledThreadPoolExecutor newExecutor() {
    ScheduledThreadPoolExecutor executor =
        new ScheduledThreadPoolExecutor(1, PurgeTimer::newThread);
    executor.setRemoveOnCancelPolicy(true);
    executor.setKeepAliveTime(250, TimeUnit.MILLISECONDS);
    executor.allowCoreThreadTimeOut(true);
    return executor;
  }
}
