package dev.heapsmith.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.Heap;
import dev.heapsmith.core.Ticks;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Work on the whole heap, against calls under way. */
public final class IntrusionRaces {
  private IntrusionRaces() {}

  /** Says when the caller has a cache, so that the other actor meets its fast path. */
  private static String call(Heap heap, AtomicLong started) {
    String first = Fixture.churn(heap);
    started.set(1);
    return first.equals(Fixture.OK) ? Fixture.churn(heap) : first;
  }

  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Trim {
    private final Heap heap = Fixture.anyHeap();
    private final AtomicLong started = new AtomicLong();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = call(heap, started);
    }

    @Actor
    public void trimmer() {
      Fixture.await(started);
      heap.trim();
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Timer {
    private final Heap heap = Fixture.anyHeap();
    private final AtomicLong started = new AtomicLong();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = call(heap, started);
    }

    @Actor
    public void timer() {
      Fixture.await(started);
      Ticks.passThePurgeDelayTwice(heap);
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Reconfigure {
    private final Heap heap = Fixture.slab();
    private final AtomicLong started = new AtomicLong();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = call(heap, started);
    }

    @Actor
    public void operator() {
      heap.reconfigure(
          config -> config.minAllocSize(200).chunkSize(4096).maxSize(4 * Fixture.CHUNK));
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  @JCStressTest
  @Outcome(
      id = {"ok, 0", "closed, 0"},
      expect = ACCEPTABLE)
  @State
  public static class Close {
    private final Heap heap = Fixture.anyHeap();
    private final AtomicLong started = new AtomicLong();

    @Actor
    public void caller(LL_Result result) {
      try {
        result.r1 = call(heap, started);
      } catch (IllegalStateException e) {
        result.r1 = "closed";
      }
    }

    @Actor
    public void closer() {
      Fixture.await(started);
      heap.close();
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = heap.stats().reservedBytes();
    }
  }
}
