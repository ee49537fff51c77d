package dev.heapsmith.tests.model;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.tests.Monitors;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/** Decides what happens inside each call to a source or a handler, and how that call ends. */
final class Intrusions {
  private static final String INJECTED = "thrown by the model";

  /** More than the chunks that the calls under way can have been promised. */
  private static final long PROMISED_AT_MOST = 32 << 20;

  private final Run run;
  private int undisturbed;

  /** The heap whose source gives nothing for the rest of the step, or null. */
  private Subject dry;

  /** The request that was left waiting in this step, or null. */
  private volatile Waiter waiter;

  /** The heap must take this for a refusal, and not pass it on. */
  static final class SourceFault extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  /** The heap must pass this on. */
  static final class HandlerFault extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  /** A request on a thread of its own. If that asks for the capacity, it waits for {@code go}. */
  private record Waiter(
      Subject subject, long size, Future<Long> result, Thread thread, CountDownLatch go) {}

  Intrusions(Run run) {
    this.run = run;
  }

  static boolean isInjected(Error error) {
    return INJECTED.equals(error.getMessage());
  }

  /** Runs code during which sources and handlers just do their jobs. */
  void without(Runnable code) {
    undisturbed++;
    try {
      code.run();
    } finally {
      undisturbed--;
    }
  }

  private boolean isActive() {
    return run.turns.isCallersTurn() && undisturbed == 0;
  }

  boolean hasWaiter() {
    return waiter != null;
  }

  /** Runs before a call to a heap's source. Returns false if that is to refuse, or throws. */
  boolean admit(Subject subject, SourceCall call) {
    Waiter aside = waiter;
    if (aside != null
        && aside.thread() == Thread.currentThread()
        && aside.subject() == subject
        && call == SourceCall.CAPACITY) {
      Uninterruptibles.awaitUninterruptibly(aside.go());
    }
    if (subject == dry && call == SourceCall.ACQUIRE && subject.hierarchy.sourceCallsHeldUp == 0) {
      return false;
    } else if (!isActive() || hasWaiter()) {
      return true;
    }
    run.checkAside(
        () -> {
          assertTrue(
              !subject.isUsable() || subject.frozenInStep >= run.step,
              "a frozen heap called its source");
          assertEquals(List.of(), Monitors.held(), "monitors held in a source");
        });
    // No request waits for a question about capacity, unless it is asked to serve a nested heap.
    int holdsUp = call == SourceCall.CAPACITY && !subject.hasHadChildren ? 0 : 1;
    int acquires = call == SourceCall.ACQUIRE ? 1 : 0;
    subject.hierarchy.sourceCallsHeldUp += holdsUp;
    subject.hierarchy.acquisitionsHeldUp += acquires;
    intrude(subject, "the source", call == SourceCall.CAPACITY ? 0.05 : 0.3);
    subject.hierarchy.sourceCallsHeldUp -= holdsUp;
    subject.hierarchy.acquisitionsHeldUp -= acquires;
    // A refused request would wait for the call that is held up. A closed heap would offer its
    // chunk again on the timer's thread, which no seed repeats.
    if (subject.hierarchy.sourceCallsHeldUp > 0 || run.isClosing(subject.hierarchy)) {
      return true;
    }
    maybeThrowError(subject);
    if (!run.has(Hazard.REFUSALS) || !run.chance(hasWaiter() ? 0.5 : 0.08)) {
      return true;
    }
    run.note("the source of", subject, "refuses", call);
    dry = run.chance(0.6) ? subject : dry;
    if (run.chance(0.3)) {
      throw new SourceFault();
    }
    return false;
  }

  HeapErrorHandler.Action handle(Subject subject, AllocationFailure failure) {
    if (!isActive() || hasWaiter()) {
      return HeapErrorHandler.Action.THROW;
    }
    run.checkAside(
        () -> {
          assertEquals(List.of(), Monitors.held(), "monitors held in a handler");
          failure.children().forEach(child -> assertTrue(child.reservedBytes() >= 0));
        });
    intrude(subject, "the handler", 0.6);
    maybeThrowError(subject);
    if (run.has(Hazard.REFUSALS) && run.chance(0.1)) {
      throw new HandlerFault();
    }
    return run.oneOf(HeapErrorHandler.Action.values());
  }

  private void maybeThrowError(Subject subject) {
    if (run.has(Hazard.ERRORS) && run.chance(0.05)) {
      Error error =
          run.oneOf(
              new StackOverflowError(INJECTED),
              new OutOfMemoryError(INJECTED),
              new LinkageError(INJECTED));
      run.note("the source or handler of", subject, "throws", error.getClass().getSimpleName());
      subject.hierarchy.mayHaveLeaked = true;
      throw error;
    }
  }

  private void intrude(Subject subject, String callee, double probability) {
    if (run.has(Hazard.INTRUDERS)
        && run.turns.hasIdleThread()
        && run.chance(probability / (1 + 3 * run.turns.waiting()))) {
      run.note("inside", callee, "of", subject);
      run.checkAside(
          () ->
              run.turns.handOn(
                  () -> {
                    for (int left = 1 + run.random.nextInt(4); left > 0 && !hasWaiter(); left--) {
                      run.operate(subject);
                    }
                  }));
    }
  }

  /**
   * Tells whether a request can be made now and run to its end. One that needs memory waits for a
   * source call under way: for 50 ms if the heap can grow, which is worth it now and then, and for
   * seconds if not. Such a request is dropped, or made on a thread of its own.
   */
  boolean allowsRequest(Subject subject, long size) {
    if (hasWaiter()) {
      return false;
    } else if (subject.hierarchy.sourceCallsHeldUp == 0 || isServedSoon(subject, size)) {
      return true;
    } else if (run.has(Hazard.WAITERS)) {
      requestAside(subject, Math.min(size, run.oneOf(48L, size, size)));
    }
    return false;
  }

  /**
   * Returns false if an intruder's request may have been allowed for the room that there is now.
   */
  boolean allowsLessRoom(Subject subject) {
    return run.turns.waiting() < 2 || subject.hierarchy.sourceCallsHeldUp == 0;
  }

  private boolean isServedSoon(Subject subject, long size) {
    return subject.canGrowBy(size + PROMISED_AT_MOST)
        && !subject.isPool()
        && (subject.hierarchy.acquisitionsHeldUp == 0 || run.chance(0.02));
  }

  /** Makes a request on a new thread, and goes on once it has ended or has begun to wait. */
  private void requestAside(Subject subject, long size) {
    FutureTask<Long> request = new FutureTask<>(() -> subject.tryMalloc(size));
    Thread thread = Thread.ofPlatform().daemon().unstarted(request);
    waiter = new Waiter(subject, size, request, thread, new CountDownLatch(run.oneOf(0, 1)));
    thread.start();
    while (thread.getState() == Thread.State.RUNNABLE) {
      LockSupport.parkNanos(50_000);
    }
    if (request.isDone()) {
      bookWaiter();
    } else {
      run.note("a request for", size, "bytes of", subject, "is left waiting");
    }
  }

  private void bookWaiter() {
    waiter.go().countDown();
    long id = Futures.getUnchecked(waiter.result());
    if (id != 0) {
      run.adopt(run.newBlock(waiter.subject(), id, waiter.size(), 1));
    }
    waiter = null;
  }

  /** Ends what lasts for a step. */
  void endStep() {
    if (hasWaiter()) {
      bookWaiter();
    }
    dry = null;
  }
}
