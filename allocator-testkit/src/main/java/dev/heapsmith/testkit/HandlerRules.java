package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.AllocationFailure;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapErrorHandler;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.MemorySource;
import dev.heapsmith.core.MemorySources;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** The handler and the source run with no lock held, and the handler's answers are obeyed. */
abstract class HandlerRules extends Rules {
  private final List<AllocationFailure> failures = new ArrayList<>();
  private final Deque<Long> blocks = new ArrayDeque<>();

  HandlerRules(HeapContract contract) {
    super(contract);
  }

  private Heap fullHeap(HeapErrorHandler handler) {
    Heap heap =
        open(
            limitedTo(256 * KIB)
                .errorHandler(
                    failure -> {
                      failures.add(failure);
                      return handler.onFailure(failure);
                    }));
    blocks.addAll(fill(heap, size(64)));
    assertEquals(List.of(), failures, "tryMalloc calls no handler");
    return heap;
  }

  @Test
  void theHandlerMayWaitForAnotherThreadToFree() {
    Thread caller = Thread.currentThread();
    Heap heap =
        fullHeap(
            failure -> {
              assertSame(caller, Thread.currentThread());
              Concurrently.run(1, i -> failure.heap().free(blocks.pop()));
              return HeapErrorHandler.Action.TRY_AGAIN;
            });
    heap.malloc(size(64));
    AllocationFailure failure = failures.getFirst();
    assertEquals(
        List.of(size(64), 1, AllocationFailure.Reason.LIMIT),
        List.of(failure.size(), failure.attempt(), failure.reason()));
    assertEquals(heap.config(), failure.heap().config());
  }

  @Test
  void theSourceMayWaitForAnotherThreadToUseTheHeap() {
    Heap heap = open(config().chunkSize(64 * KIB));
    Deque<Long> spare = new ConcurrentLinkedDeque<>(allocate(heap, 200, 8));
    heap.malloc(8);
    Thread caller = Thread.currentThread();
    source.beforeEachCall(
        () -> {
          if (Thread.currentThread() == caller) {
            Concurrently.run(1, i -> heap.free(spare.pop()));
          }
        });
    freeAll(heap, allocate(heap, isPool() ? 4000 : 10, size(40_000)));
    heap.trim();
    assertTrue(spare.size() < 200 && source.releases() > 0);
  }

  @Test
  void aFailureInsideTheHandlerDoesNotEnterItAgain() {
    Heap heap =
        fullHeap(
            failure -> {
              failure.heap().malloc(size(64));
              return HeapErrorHandler.Action.RETURN_NULL;
            });
    assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(size(64)));
    assertEquals(1, failures.size());
  }

  @Test
  void theHandlerMayThrowReconfigureOrClose() {
    Heap heap =
        fullHeap(
            failure -> {
              switch (failures.size()) {
                case 1 -> throw new UnsupportedOperationException();
                case 2 -> failure.heap().reconfigure(c -> c.maxSize(512 * KIB));
                default -> failure.heap().close();
              }
              return HeapErrorHandler.Action.TRY_AGAIN;
            });
    assertRefused(heap, UnsupportedOperationException.class, () -> heap.malloc(size(64)));
    heap.malloc(size(64));
    assertThrows(IllegalStateException.class, () -> heap.malloc(MIB));
    close(heap);
  }

  @Test
  void tryingAgainWithoutFreeingEndsAfterAThousandTries() {
    Heap heap =
        fullHeap(
            failure ->
                failure.attempt() > 5000
                    ? HeapErrorHandler.Action.THROW
                    : HeapErrorHandler.Action.TRY_AGAIN);
    assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(size(64)));
    assertEquals(1000, failures.size());
  }

  @Test
  void evictingGoesOnForAsLongAsItHelps() {
    AtomicReference<Heap> self = new AtomicReference<>();
    Heap heap =
        fullHeap(
            HeapErrorHandler.evicting(
                () -> {
                  Long oldest = blocks.poll();
                  requireNonNull(self.get()).free(oldest == null ? 0 : oldest);
                  return oldest != null;
                }));
    self.set(heap);
    assertRefused(heap, HeapExhaustedException.class, () -> heap.malloc(MIB));
    heap.malloc(size(200 * KIB));
    assertTrue(failures.size() > (isPool() ? 1 : 1000));
    assertThrows(HeapExhaustedException.class, () -> allocate(heap, 20_000, size(200 * KIB)));
    assertTrue(blocks.isEmpty());
  }

  @Test
  void returnNullGivesNullExceptWhereThatCannotWork() {
    Heap heap = fullHeap(failure -> HeapErrorHandler.Action.RETURN_NULL);
    assertEquals(0, heap.malloc(MIB));
    assertEquals(0, heap.realloc(blocks.getFirst(), MIB));
    assertEquals(MemorySegment.NULL, heap.allocate(MIB));
    assertRefused(
        heap,
        HeapExhaustedException.class,
        () -> heap.allocateFrom(JAVA_BYTE, new byte[(int) MIB]));
    assumeArenas();
    try (Arena arena = heap.openArena()) {
      assertRefused(heap, HeapExhaustedException.class, () -> arena.allocate(MIB));
    }
  }

  @Test
  void theMinAllocSizeMayRiseWhileTheHeapGrows() {
    assumeFalse(isPool(), "a pool's is fixed");
    for (long raised : new long[] {8 * KIB, MIB}) {
      Heap heap = open(config().chunkSize(4 * KIB));
      source.beforeEachCall(
          () -> {
            source.beforeEachCall(() -> {});
            Concurrently.run(1, _ -> heap.reconfigure(c -> c.minAllocSize(raised)));
          });
      long block = heap.malloc(5000);
      assertEquals(raised, heap.config().minAllocSize());
      assertTrue(heap.sizeOf(block) >= 5000);
      assertTrue(heap.sizeOf(block) <= heap.stats().reservedBytes());
      Contents.fill(heap.segment(block), 1);
      heap.verify();
      heap.free(block);
      heap.trim();
      assertEquals(List.of(0L, 0L), List.of(heap.stats().usedBytes(), source.outstandingBytes()));
    }
  }

  @Test
  void aParentsHandlerMayListTheChildrenWhileOneOpens() {
    assumeFalse(isPool(), "a pool's blocks are too small to be chunks");
    List<List<AllocationFailure.Child>> listings = new ArrayList<>();
    Heap parent =
        open(
            config()
                .chunkSize(64 * KIB)
                .maxSize(64 * MIB)
                .errorHandler(
                    failure -> {
                      listings.add(failure.children());
                      return HeapErrorHandler.Action.RETURN_NULL;
                    }));
    source.beforeEachCall(() -> Concurrently.run(1, _ -> parent.malloc(1L << 40)));
    Heap child =
        open(config().source(MemorySources.of(parent)).chunkSize(64 * KIB).minSize(256 * KIB));
    source.beforeEachCall(() -> {});
    assertTrue(listings.size() > 1);
    assertEquals(0, parent.malloc(1L << 40));
    assertEquals(
        List.of(child.stats().reservedBytes()),
        listings.getLast().stream().map(AllocationFailure.Child::reservedBytes).toList());
  }

  @Test
  void aSourcesAbortReachesTheCallerAsItsCausePastEveryHandler() {
    HeapErrorHandler handler =
        failure -> {
          failures.add(failure);
          return HeapErrorHandler.Action.RETURN_NULL;
        };
    Heap heap = open(config().errorHandler(handler));
    List<Executable> calls = new ArrayList<>();
    calls.add(() -> heap.malloc(size(100_000)));
    calls.add(() -> heap.tryMalloc(size(48), 1));
    calls.add(() -> heap.allocate(size(48)));
    Heap holder = open(config().errorHandler(handler));
    long large = holder.malloc(size(3 * MIB));
    holder.set(JAVA_BYTE, large, 0, (byte) 42);
    if (!isPool()) {
      Heap child = open(config().source(MemorySources.of(heap)).errorHandler(handler));
      calls.add(() -> child.malloc(48));
      calls.add(() -> child.tryMalloc(100_000, 1));
      calls.add(() -> holder.realloc(large, 9 * MIB));
    }
    for (Throwable cause :
        List.of(new IOException(), new IllegalStateException(), new OutOfMemoryError())) {
      source.beforeEachCall(
          () -> {
            throw new MemorySource.Abort(cause);
          });
      calls.forEach(call -> assertSame(cause, thrownBy(call)));
    }
    source.beforeEachCall(() -> {});
    assertEquals(List.of(), failures);
    assertEquals(42, holder.get(JAVA_BYTE, large, 0));
    assertEquals(0, heap.stats().liveBlocks());
    assertNotEquals(0, heap.malloc(size(48)));
  }

  /** Unlike {@code assertThrows}, this catches an {@link OutOfMemoryError} too. */
  private static @Nullable Throwable thrownBy(Executable call) {
    try {
      call.execute();
      return null;
    } catch (Throwable thrown) {
      return thrown;
    }
  }
}
