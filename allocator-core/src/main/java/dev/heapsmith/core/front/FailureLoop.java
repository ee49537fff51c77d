package dev.heapsmith.core.front;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.chunk.Hierarchy;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.monitor.HeapEvents;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs one heap's error handler until a request succeeds or is given up. */
final class FailureLoop {
  private static final int MAX_FRUITLESS_TRIES = 1000;

  /** Counting the frees of a family of heaps costs more than a try, so it is done this seldom. */
  private static final int TRIES_PER_COUNT = 50;

  private static final int HOLDERS_NAMED = 3;

  private final Front heap;
  private final ScopedValue<Boolean> insideHandler = ScopedValue.newInstance();
  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong handlerCalls = new AtomicLong();
  private final AtomicLong reconfigurations = new AtomicLong();

  FailureLoop(Front heap) {
    this.heap = heap;
  }

  HeapStats.Builder describe(HeapStats.Builder stats) {
    return stats.failures(failures.get()).handlerCalls(handlerCalls.get());
  }

  void noteReconfigured() {
    reconfigurations.incrementAndGet();
  }

  void record(Refusal refusal, long size) {
    failures.incrementAndGet();
    HeapEvents.allocationFailed(heap.config().name(), size, refusal.reason());
  }

  long recover(Refusal first, long size, boolean nullAllowed, LongSupplier attempt) {
    Refusal refusal = first;
    long address = 0;
    try {
      long progress = 0;
      for (int tries = 1, lastFruitfulTry = 0; ; tries++) {
        List<RetiredBlocks> retired = retiredFor(refusal);
        if (!retired.isEmpty()) {
          try {
            address = DeferredFrees.retry(retired, refusal, size, attempt);
            return address;
          } catch (Refusal again) {
            refusal = again;
          }
        }
        AllocationFailure failure = failureOf(size, refusal.alignment(), tries, refusal.reason());
        HeapErrorHandler.Action action =
            parentMakesRoom(failure) ? HeapErrorHandler.Action.TRY_AGAIN : ask(failure);
        if (action == HeapErrorHandler.Action.RETURN_NULL && nullAllowed) {
          return 0;
        } else if (action != HeapErrorHandler.Action.TRY_AGAIN) {
          throw exhausted(failure, refusal, "");
        } else if (tries % TRIES_PER_COUNT == 0) {
          long before = progress;
          progress = progress(refusal);
          lastFruitfulTry = tries > TRIES_PER_COUNT && progress != before ? tries : lastFruitfulTry;
          if (tries - lastFruitfulTry == MAX_FRUITLESS_TRIES) {
            throw exhausted(
                failure,
                refusal,
                "; the handler said TRY_AGAIN "
                    + MAX_FRUITLESS_TRIES
                    + " times and changed nothing that helps");
          }
        }
        try {
          address = attempt.getAsLong();
          return address;
        } catch (Refusal again) {
          refusal = again;
        }
      }
    } finally {
      if (address == 0) {
        record(refusal, size);
      }
    }
  }

  private @Nullable Hierarchy hierarchy() {
    return heap.base == null ? null : heap.base.hierarchy;
  }

  /** Returns the open heap that this one draws on, if the refusal is that one's. */
  private @Nullable Front parentBehind(AllocationFailure.Reason reason) {
    Hierarchy hierarchy = reason == AllocationFailure.Reason.SOURCE ? hierarchy() : null;
    return hierarchy != null && hierarchy.parentHeap() instanceof Front parent && !parent.isClosed()
        ? parent
        : null;
  }

  /**
   * Returns the retired blocks whose memory could serve a request: this heap's, and its parent's.
   */
  private List<RetiredBlocks> retiredFor(Refusal refusal) {
    Front parent = parentBehind(refusal.reason());
    List<RetiredBlocks> own = heap.deferredFrees.lists;
    return parent == null
        ? own
        : Stream.concat(own.stream(), parent.deferredFrees.lists.stream()).toList();
  }

  private AllocationFailure failureOf(
      long size, long alignment, int attempt, AllocationFailure.Reason reason) {
    Hierarchy hierarchy = hierarchy();
    return new AllocationFailure(
        heap,
        size,
        alignment,
        attempt,
        reason,
        () -> heap.victimsFor(size, alignment),
        () -> hierarchy == null ? List.of() : hierarchy.children());
  }

  /** Asks the handler of the heap that a full one draws on, which sees all its children. */
  private boolean parentMakesRoom(AllocationFailure failure) {
    Front parent = parentBehind(failure.reason());
    if (parent == null) {
      return false;
    }
    AllocationFailure ofParent =
        parent.failures.failureOf(
            failure.size() + failure.alignment(),
            failure.alignment(),
            failure.attempt(),
            parent.isFrozen() ? AllocationFailure.Reason.FROZEN : AllocationFailure.Reason.LIMIT);
    return parent.failures.ask(ofParent) == HeapErrorHandler.Action.TRY_AGAIN;
  }

  private HeapErrorHandler.Action ask(AllocationFailure failure) {
    if (insideHandler.isBound()) {
      return HeapErrorHandler.Action.THROW;
    }
    handlerCalls.incrementAndGet();
    return ScopedValue.where(insideHandler, true)
        .call(() -> heap.config().errorHandler().onFailure(failure));
  }

  /** Returns a number that changes with whatever could help a request. */
  private long progress(Refusal refusal) {
    Hierarchy hierarchy = hierarchy();
    long frees = hierarchy == null ? heap.stats().frees() : hierarchy.frees();
    return reconfigurations.get()
        + (refusal.reason() == AllocationFailure.Reason.TOO_LARGE ? 0 : frees);
  }

  private HeapExhaustedException exhausted(
      AllocationFailure failure, Refusal refusal, String more) {
    String holders =
        heap.profile().sites().stream()
            .limit(HOLDERS_NAMED)
            .filter(site -> site.liveBytes() > 0 && !site.stack().isEmpty())
            .map(
                site ->
                    "\n  about "
                        + site.liveBytes()
                        + " bytes are held from "
                        + site.stack().getFirst())
            .collect(Collectors.joining());
    String retired =
        retiredFor(refusal).stream().map(RetiredBlocks::describe).collect(Collectors.joining());
    return new HeapExhaustedException(
        failure, refusal.getMessage() + more + retired + holders, refusal.getCause());
  }
}
