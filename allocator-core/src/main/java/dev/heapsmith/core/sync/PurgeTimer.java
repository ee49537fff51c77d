package dev.heapsmith.core.sync;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The one daemon thread that ages all heaps. It ends soon after its last task does, and holds its
 * targets weakly, so a forgotten heap keeps neither the JVM nor a class loader alive.
 *
 * <p>An executor would lose a task, or its thread, to a full Java heap. This loop makes no object.
 */
public final class PurgeTimer {
  private static final Logger log = LoggerFactory.getLogger(PurgeTimer.class);
  private static final long SHORTEST_PERIOD_NANOS = 25_000_000;
  private static final long LONGEST_SLEEP_NANOS = 250_000_000;

  /**
   * While the Java heap is full, each round costs every thread some full collections. So a slow one
   * earns a rest.
   */
  private static final int REST_PER_WORK = 8;

  private static final long LONGEST_REST_NANOS = 1_000_000_000;

  @GuardedBy("PurgeTimer.class")
  private static final List<Task<?>> tasks = new ArrayList<>();

  @GuardedBy("PurgeTimer.class")
  private static boolean running;

  private PurgeTimer() {}

  /** An action that recurs. */
  public static final class Task<T> {
    private final WeakReference<T> target;
    private final Consumer<T> action;
    private final long period;
    private long due;

    private Task(T target, Consumer<T> action, long period) {
      this.target = new WeakReference<>(target);
      this.action = action;
      this.period = period;
      due = System.nanoTime() + period;
    }

    /** Ends it, though a run may be under way. */
    public void cancel() {
      target.clear();
    }

    /** Returns the nanoseconds until it is due again. */
    private long runIfDue() {
      T alive = target.get();
      if (alive != null && System.nanoTime() - due >= 0) {
        due = System.nanoTime() + period;
        action.accept(alive);
      }
      return due - System.nanoTime();
    }
  }

  /**
   * Runs an action at each period until it is cancelled or its target is collected.
   *
   * @param action must not capture the target, unless that is to live until it is cancelled
   */
  public static synchronized <T> Task<T> every(Duration period, T target, Consumer<T> action) {
    Task<T> task = new Task<>(target, action, Math.max(period.toNanos(), SHORTEST_PERIOD_NANOS));
    if (!running) {
      newThread(PurgeTimer::loop).start();
      running = true;
    }
    tasks.add(task);
    if (task.period < LONGEST_SLEEP_NANOS) {
      PurgeTimer.class.notifyAll();
    }
    return task;
  }

  private static void loop() {
    for (boolean wanted = true, wasFull = false; wanted; ) {
      try {
        wanted = sleepUnlessIdle(wasFull ? LONGEST_REST_NANOS : runDueTasks());
        wasFull = false;
      } catch (OutOfMemoryError full) {
        // No call here: even linking one may need the Java heap.
        wasFull = true;
      } catch (InterruptedException | RuntimeException | Error e) {
        report(e);
      }
    }
  }

  private static long runDueTasks() {
    long start = System.nanoTime();
    long sleep = LONGEST_SLEEP_NANOS;
    int index = 0;
    for (Task<?> task = liveTask(index); task != null; task = liveTask(++index)) {
      sleep = Math.min(sleep, task.runIfDue());
    }
    return Math.max(
        sleep, Math.min(REST_PER_WORK * (System.nanoTime() - start), LONGEST_REST_NANOS));
  }

  private static synchronized @Nullable Task<?> liveTask(int index) {
    while (index < tasks.size() && tasks.get(index).target.refersTo(null)) {
      tasks.set(index, tasks.getLast());
      tasks.removeLast();
    }
    return index < tasks.size() ? tasks.get(index) : null;
  }

  private static synchronized boolean sleepUnlessIdle(long nanos) throws InterruptedException {
    TimeUnit.NANOSECONDS.timedWait(PurgeTimer.class, nanos);
    running = !tasks.isEmpty();
    return running;
  }

  @SuppressWarnings("EmptyCatch")
  private static void report(Throwable failure) {
    try {
      log.warn("Giving back unused memory failed; it is tried again later", failure);
    } catch (RuntimeException | Error noRoomToSaySo) {
      // The thread must outlive a full Java heap.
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
}
