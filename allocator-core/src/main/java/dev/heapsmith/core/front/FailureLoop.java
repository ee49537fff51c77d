package dev.heapsmith.core.front;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.HeapStats;
import dev.heapsmith.core.chunk.Chunks;
import dev.heapsmith.core.chunk.Refusal;
import dev.heapsmith.core.monitor.HeapEvents;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** Runs one heap's error handler until a request succeeds or is given up. */
final class FailureLoop {
  private static final int MAX_FRUITLESS_TRIES = 1000;
  private static final int HOLDERS_NAMED = 3;

  private final ScopedValue<Boolean> insideHandler = ScopedValue.newInstance();
  private final AtomicLong failures = new AtomicLong();
  private final AtomicLong handlerCalls = new AtomicLong();
  private final AtomicLong reconfigurations = new AtomicLong();

  HeapStats.Builder describe(HeapStats.Builder stats) {
    return stats.failures(failures.get()).handlerCalls(handlerCalls.get());
  }

  void noteReconfigured() {
    reconfigurations.incrementAndGet();
  }

  void record(Front heap, Refusal refusal, long size) {
    failures.incrementAndGet();
    HeapEvents.allocationFailed(heap.config().name(), size, refusal.reason());
  }

  long recover(Front heap, Refusal first, long size, boolean nullAllowed, LongSupplier attempt) {
    Refusal refusal = first;
    long address = 0;
    try {
      long progress = 0;
      for (int tries = 1, fruitless = 0; ; tries++) {
        AllocationFailure failure =
            failureOf(heap, size, refusal.alignment(), tries, refusal.reason());
        HeapErrorHandler.Action action =
            parentMakesRoom(heap, failure) ? HeapErrorHandler.Action.TRY_AGAIN : ask(failure);
        if (action == HeapErrorHandler.Action.RETURN_NULL && nullAllowed) {
          return 0;
        } else if (action != HeapErrorHandler.Action.TRY_AGAIN) {
          throw exhausted(failure, refusal, "");
        }
        long before = progress;
        progress = progress(heap, refusal);
        fruitless = tries == 1 || progress == before ? fruitless + 1 : 0;
        if (fruitless == MAX_FRUITLESS_TRIES) {
          throw exhausted(
              failure,
              refusal,
              "; the handler said TRY_AGAIN "
                  + fruitless
                  + " times and changed nothing that helps");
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
        record(heap, refusal, size);
      }
    }
  }

  private static AllocationFailure failureOf(
      Front heap, long size, long alignment, int attempt, AllocationFailure.Reason reason) {
    Chunks chunks = heap.store.chunks();
    return new AllocationFailure(
        heap,
        size,
        alignment,
        attempt,
        reason,
        () -> blocksIn(heap, heap.store.roomFor(size, alignment)),
        () -> chunks == null ? List.of() : chunks.family.children());
  }

  private static long[] blocksIn(Heap heap, long[] bounds) {
    NavigableMap<Long, Long> ends = new TreeMap<>(Map.of(0L, 0L));
    for (int i = 0; i < bounds.length; i += 2) {
      ends.put(bounds[i], bounds[i + 1]);
    }
    LongStream.Builder blocks = LongStream.builder();
    heap.walk(
        (address, size, used) -> {
          if (used && address < ends.floorEntry(address).getValue()) {
            blocks.add(address);
          }
        });
    return blocks.build().toArray();
  }

  /** Asks the handler of the heap that a full one draws on, which sees all its children. */
  private static boolean parentMakesRoom(Front heap, AllocationFailure failure) {
    Chunks chunks =
        failure.reason() == AllocationFailure.Reason.SOURCE ? heap.store.chunks() : null;
    Heap parent = chunks == null ? null : chunks.family.parentHeap();
    Front front = parent == null ? null : Fronts.of(parent);
    return front != null
        && front.failures.ask(
                failureOf(
                    front,
                    failure.size() + failure.alignment(),
                    failure.alignment(),
                    failure.attempt(),
                    front.isFrozen()
                        ? AllocationFailure.Reason.FROZEN
                        : AllocationFailure.Reason.LIMIT))
            == HeapErrorHandler.Action.TRY_AGAIN;
  }

  private HeapErrorHandler.Action ask(AllocationFailure failure) {
    if (insideHandler.isBound()) {
      return HeapErrorHandler.Action.THROW;
    }
    handlerCalls.incrementAndGet();
    HeapErrorHandler handler = failure.heap().config().errorHandler();
    return ScopedValue.where(insideHandler, true).call(() -> handler.onFailure(failure));
  }

  private long progress(Front heap, Refusal refusal) {
    boolean freeingHelps = refusal.reason() != AllocationFailure.Reason.TOO_LARGE;
    return reconfigurations.get() + (freeingHelps ? heap.store.freeCount() : 0);
  }

  private static HeapExhaustedException exhausted(
      AllocationFailure failure, Refusal refusal, String more) {
    String holders =
        failure.heap().profile().sites().stream()
            .limit(HOLDERS_NAMED)
            .filter(site -> site.liveBytes() > 0 && !site.stack().isEmpty())
            .map(
                site ->
                    "\n  about "
                        + site.liveBytes()
                        + " bytes are held from "
                        + site.stack().getFirst())
            .collect(Collectors.joining());
    return new HeapExhaustedException(
        failure, refusal.getMessage() + more + holders, refusal.getCause());
  }
}
