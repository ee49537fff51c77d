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
 * The daemon threads that age all heaps. While one runs a task, another waits for the next that is
 * due, so a slow heap holds up no other. They end soon after the last task does, and hold their
 * targets weakly, so a forgotten heap keeps neither the JVM nor a class loader alive.
 *
 * <p>An executor would lose a task, or a thread, to a full Java heap. This loop makes no object.
 */
public final class PurgeTimer {
  private static final Logger log = LoggerFactory.getLogger(PurgeTimer.class);
  private static final long SHORTEST_PERIOD_NANOS = 25_000_000;
  private static final long SHORTEST_SLEEP_NANOS = 5_000_000;
  private static final long LONGEST_SLEEP_NANOS = 250_000_000;

  /**
   * While the Java heap is full, each run costs every thread some full collections. So a slow one
   * earns a rest.
   */
  private static final int REST_PER_WORK = 8;

  private static final int MOST_WAITING = 2;

  private static final long LONGEST_REST_NANOS = 1_000_000_000;

  @GuardedBy("PurgeTimer.class")
  private static final List<Task<?>> tasks = new ArrayList<>();

  /** The threads that are looking for a task. */
  @GuardedBy("PurgeTimer.class")
  private static int waiting;

  @GuardedBy("PurgeTimer.class")
  private static int cursor;

  private PurgeTimer() {}

  /** An action that recurs. */
  public static final class Task<T> {
    private final WeakReference<T> target;
    private final Consumer<T> action;
    private final long period;
    private volatile long due;
    private volatile boolean isRunning;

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

    private void run() {
      long start = System.nanoTime();
      due = start + Math.max(period, LONGEST_REST_NANOS);
      T alive = target.get();
      if (alive != null) {
        action.accept(alive);
      }
      long work = System.nanoTime() - start;
      due = start + Math.max(period, work + Math.min(REST_PER_WORK * work, LONGEST_REST_NANOS));
    }
  }

  /**
   * Runs an action at each period until it is cancelled or its target is collected.
   *
   * @param action must not capture the target, unless that is to live until it is cancelled
   */
  public static synchronized <T> Task<T> every(Duration period, T target, Consumer<T> action) {
    Task<T> task = new Task<>(target, action, Math.max(period.toNanos(), SHORTEST_PERIOD_NANOS));
    ensureOneWaits();
    tasks.add(task);
    if (task.period < LONGEST_SLEEP_NANOS) {
      PurgeTimer.class.notifyAll();
    }
    return task;
  }

  private static synchronized void ensureOneWaits() {
    if (waiting == 0) {
      newThread(PurgeTimer::loop).start();
      waiting++;
    }
  }

  private static void loop() {
    for (boolean wanted = true, isCounted = true; wanted; ) {
      Task<?> task = null;
      try {
        task = awaitDueTask(isCounted);
        wanted = task != null;
        if (task != null) {
          task.run();
        }
      } catch (OutOfMemoryError full) {
        // No call here: even linking one may need the Java heap.
        wanted = true;
      } catch (RuntimeException | Error e) {
        report(e);
      }
      isCounted = false;
      if (task != null) {
        task.isRunning = false;
      }
    }
  }

  /** Returns null if the calling thread is no longer needed. */
  @SuppressWarnings("EmptyCatch")
  private static synchronized @Nullable Task<?> awaitDueTask(boolean isCountedAsWaiting) {
    waiting += isCountedAsWaiting ? 0 : 1;
    Task<?> task = null;
    try {
      while (task == null && !tasks.isEmpty() && waiting <= MOST_WAITING) {
        task = dueTaskOrSleep();
      }
    } finally {
      waiting--;
    }
    if (task != null) {
      try {
        ensureOneWaits();
      } catch (OutOfMemoryError noThread) {
        // This one will be back.
      }
      task.isRunning = true;
    }
    return task;
  }

  @SuppressWarnings("EmptyCatch")
  private static synchronized @Nullable Task<?> dueTaskOrSleep() {
    long now = System.nanoTime();
    long sleep = LONGEST_SLEEP_NANOS;
    for (int left = tasks.size(); left > 0; left--) {
      cursor = (cursor + 1) % tasks.size();
      Task<?> task = tasks.get(cursor);
      if (task.target.refersTo(null)) {
        tasks.remove(cursor--);
      } else if (!task.isRunning && now - task.due >= 0) {
        return task;
      } else {
        sleep = Math.min(sleep, task.isRunning ? task.period : task.due - now);
      }
    }
    try {
      TimeUnit.NANOSECONDS.timedWait(PurgeTimer.class, Math.max(sleep, SHORTEST_SLEEP_NANOS));
    } catch (InterruptedException notOursToObey) {
      // The heaps still need their ticks.
    }
    return null;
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
