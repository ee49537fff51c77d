package dev.heapsmith.core.front;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.core.chunk.Reclaimable;
import dev.heapsmith.core.chunk.Refusal;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;

/** Makes a heap's retired blocks serve a request before the error handler hears of it. */
final class DeferredFrees {
  private static final long PATIENCE_NANOS = 1_000_000_000;

  /** One for each open {@link Epochs} of the heap. */
  final List<RetiredBlocks> lists = new CopyOnWriteArrayList<>();

  private final AtomicBoolean isRegistered = new AtomicBoolean();

  /** Makes a full heap free these blocks before it refuses. Returns the action that undoes this. */
  static Runnable attach(Heap heap, RetiredBlocks retired) {
    if (!(heap instanceof Front front)) {
      return precedeHandler(heap, retired);
    }
    front.checkCallable();
    DeferredFrees frees = front.deferredFrees;
    frees.lists.add(retired);
    if (front.base != null && !frees.isRegistered.getAndSet(true)) {
      front.base.memory.addLayer(
          need -> {
            if (need == Reclaimable.Need.SHORTAGE || need == Reclaimable.Need.TRIM) {
              frees.lists.forEach(RetiredBlocks::freeUnreachable);
            }
          });
    }
    return () -> frees.lists.remove(retired);
  }

  /**
   * Repeats a refused attempt as readers let blocks go. Other threads may take those first, so it
   * goes on while enough for the request was freed, until its patience ends. It throws the last
   * {@link Refusal}.
   */
  static long retry(List<RetiredBlocks> lists, Refusal first, long size, LongSupplier attempt) {
    long start = System.nanoTime();
    Refusal refusal = first;
    long freedBefore = -1;
    while (!lists.isEmpty() && refusal.mayYieldToFrees()) {
      lists.forEach(retired -> retired.awaitReaders(start, PATIENCE_NANOS));
      long freed = lists.stream().mapToLong(RetiredBlocks::freedBytes).sum();
      if (freed == freedBefore) {
        break;
      }
      boolean isLastTry =
          (freedBefore >= 0 && freed - freedBefore < size)
              || System.nanoTime() - start >= PATIENCE_NANOS;
      freedBefore = freed;
      try {
        return attempt.getAsLong();
      } catch (Refusal again) {
        refusal = again;
      }
      if (isLastTry) {
        break;
      }
    }
    throw refusal;
  }

  /** A heap that is not built on core tells of a refusal only through its handler. */
  private static Runnable precedeHandler(Heap heap, RetiredBlocks retired) {
    HeapErrorHandler theirs = heap.config().errorHandler();
    HeapErrorHandler ours =
        failure -> {
          if (failure.reason() != AllocationFailure.Reason.TOO_LARGE) {
            long before = retired.freedBytes();
            retired.awaitReaders(System.nanoTime(), PATIENCE_NANOS);
            long freed = retired.freedBytes();
            // Another thread may have freed blocks between the first attempt and this call.
            if (failure.attempt() == 1
                ? freed > 0
                : freed - before >= Math.max(1, failure.size())) {
              return HeapErrorHandler.Action.TRY_AGAIN;
            }
          }
          HeapErrorHandler.Action action = theirs.onFailure(failure);
          if (action == HeapErrorHandler.Action.THROW && retired.bytes() > 0) {
            throw new HeapExhaustedException(failure, "it is full" + retired.describe(), null);
          }
          return action;
        };
    heap.reconfigure(config -> config.errorHandler(ours));
    return () -> {
      try {
        if (heap.config().errorHandler() == ours) {
          heap.reconfigure(config -> config.errorHandler(theirs));
        }
      } catch (IllegalStateException closed) {
        // A closed heap calls no handler.
      }
    };
  }
}
