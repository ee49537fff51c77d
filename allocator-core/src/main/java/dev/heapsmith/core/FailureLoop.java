package dev.heapsmith.core;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import java.util.concurrent.atomic.AtomicLong;

/** Runs one heap's error handler until a request succeeds or is given up. */
final class FailureLoop {
  private static final int MAX_FRUITLESS_TRIES = 1000;

  interface Attempt {
    long run() throws Refusal;
  }

  private final ScopedValue<Boolean> insideHandler = ScopedValue.newInstance();
  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong reconfigurations = new AtomicLong();

  long count() {
    return failures.get();
  }

  void noteReconfigured() {
    reconfigurations.incrementAndGet();
  }

  void record(AbstractHeap heap, Refusal refusal, long size) {
    failures.incrementAndGet();
    HeapEvents.allocationFailed(heap.config().name(), size, refusal);
  }

  long recover(AbstractHeap heap, Refusal first, long size, boolean nullAllowed, Attempt attempt) {
    Refusal refusal = first;
    long address = 0;
    try {
      for (int tries = 1, fruitless = 0; ; tries++) {
        AllocationFailure failure =
            new AllocationFailure(heap, size, refusal.alignment(), tries, refusal.reason());
        long before = progress(heap, refusal);
        HeapErrorHandler.Action action = ask(failure);
        if (action == HeapErrorHandler.Action.RETURN_NULL && nullAllowed) {
          return 0;
        } else if (action != HeapErrorHandler.Action.TRY_AGAIN) {
          throw exhausted(failure, refusal, "");
        }
        fruitless = progress(heap, refusal) == before ? fruitless + 1 : 0;
        if (fruitless == MAX_FRUITLESS_TRIES) {
          throw exhausted(
              failure,
              refusal,
              "; the handler said TRY_AGAIN "
                  + fruitless
                  + " times and changed nothing that helps");
        }
        try {
          address = attempt.run();
          return address;
        } catch (Refusal again) {
          refusal = again;
        }
      }
    } finally {
      if (address == 0) {
        record(heap, refusal, size);
      }
    }
  }

  private HeapErrorHandler.Action ask(AllocationFailure failure) {
    if (insideHandler.isBound()) {
      return HeapErrorHandler.Action.THROW;
    }
    HeapErrorHandler handler = failure.heap().config().errorHandler();
    return ScopedValue.where(insideHandler, true).call(() -> handler.onFailure(failure));
  }

  private long progress(AbstractHeap heap, Refusal refusal) {
    boolean freeingHelps = refusal.reason() != AllocationFailure.Reason.TOO_LARGE;
    return reconfigurations.get() + (freeingHelps ? heap.freeCount() : 0);
  }

  private static HeapExhaustedException exhausted(
      AllocationFailure failure, Refusal refusal, String more) {
    return new HeapExhaustedException(failure, refusal.getMessage() + more, refusal.getCause());
  }
}
