package dev.heapsmith.tests.model;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** The threads of a run. One runs at a time, while those that have handed on to it wait. */
final class Turns implements AutoCloseable {
  private static final int THREADS = 3;
  private static final long STACK_BYTES = 180 * 1024;

  /** Far above the 5 s for which a heap may wait for its source. */
  private static final long PATIENCE_SECONDS = 30;

  private final List<ExecutorService> threads =
      Stream.generate(
              () ->
                  Executors.newSingleThreadExecutor(
                      Thread.ofPlatform().daemon().stackSize(STACK_BYTES).factory()))
          .limit(THREADS)
          .toList();
  private volatile Thread running;
  private int depth;

  /** Returns false on a heap's own threads, and on one that was left waiting. */
  boolean isCallersTurn() {
    return Thread.currentThread() == running;
  }

  boolean hasIdleThread() {
    return depth < THREADS;
  }

  /** Returns how many threads wait for the one that runs. */
  int waiting() {
    return depth - 1;
  }

  /** Runs a task to its end on the next thread. */
  void handOn(Runnable task) {
    Thread before = running;
    Future<?> end =
        threads
            .get(depth++)
            .submit(
                () -> {
                  running = Thread.currentThread();
                  task.run();
                });
    try {
      // The innermost thread gives up first, as it knows which one hangs.
      end.get(PATIENCE_SECONDS * (1 + THREADS - depth), SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof AssertionError failed
          ? failed
          : new AssertionError(e.getCause());
    } catch (TimeoutException | InterruptedException e) {
      AssertionError hang = new AssertionError("a call hangs");
      hang.setStackTrace(running.getStackTrace());
      throw hang;
    } finally {
      depth--;
      running = before;
    }
  }

  @Override
  public void close() {
    threads.forEach(ExecutorService::shutdown);
  }
}
