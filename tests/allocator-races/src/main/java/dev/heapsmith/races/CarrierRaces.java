package dev.heapsmith.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.Heap;
import dev.heapsmith.core.sync.Waiting;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Virtual threads that share their carriers' caches, and arenas that count with plain stores. */
public final class CarrierRaces {
  private static final int THREADS = 6;

  private CarrierRaces() {}

  /** They block at the cache's monitor while it is recalled, and others run on their carriers. */
  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class CacheFlusher {
    private final Heap heap = Fixture.slab();
    private volatile boolean over;

    @Actor
    public void callers(LL_Result result) {
      try {
        List<CompletableFuture<String>> outcomes =
            Stream.generate(
                    () ->
                        CompletableFuture.supplyAsync(
                            this::churnAndMove, Thread::startVirtualThread))
                .limit(THREADS)
                .toList();
        result.r1 =
            outcomes.stream().map(CompletableFuture::join).distinct().collect(Collectors.joining());
      } finally {
        over = true;
      }
    }

    @SuppressWarnings("ThreadPriorityCheck") // To leave the carrier with a block in hand.
    private String churnAndMove() {
      long held = heap.malloc(Fixture.BLOCK);
      String before = Fixture.churn(heap);
      Thread.yield();
      heap.free(held);
      return before.equals(Fixture.OK) ? Fixture.churn(heap) : before;
    }

    @Actor
    public void trimmer() {
      for (int round = 0; !over; round++) {
        heap.trim();
        Waiting.pause(round);
      }
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  @JCStressTest
  @Outcome(
      id = {"opened, refused", "refused, closed"},
      expect = ACCEPTABLE)
  @State
  public static class ArenaAgainstClose {
    private final Heap heap = Fixture.anyHeap();
    private final AtomicLong ready = new AtomicLong();
    private final AtomicLong decided = new AtomicLong();

    @Actor
    public void opener(LL_Result result) {
      heap.openArena().close();
      ready.set(1);
      try (Arena _ = heap.openArena()) {
        Fixture.await(decided);
        result.r1 = "opened";
      } catch (IllegalStateException e) {
        result.r1 = "refused";
      }
    }

    @Actor
    public void closer(LL_Result result) {
      Fixture.await(ready);
      try {
        heap.close();
        result.r2 = "closed";
      } catch (IllegalStateException e) {
        result.r2 = "refused";
      }
      decided.set(1);
    }

    @Arbiter
    public void tidy() {
      heap.close();
    }
  }
}
