package dev.heapsmith.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.Heap;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Work on the whole heap, against calls under way. */
public final class IntrusionRaces {
  private IntrusionRaces() {}

  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Trim {
    private final Heap heap = Fixture.anyHeap();
    private final Overlap overlap = new Overlap();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = overlap.call(heap);
    }

    @Actor
    public void trimmer() {
      overlap.intrude(heap::trim);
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
    private final Overlap overlap = new Overlap();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = overlap.call(heap);
    }

    @Actor
    public void timer() {
      overlap.intrude(() -> Fixture.passThePurgeDelayTwice(heap));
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
    private final Overlap overlap = new Overlap();

    @Actor
    public void caller(LL_Result result) {
      result.r1 = overlap.call(heap);
    }

    @Actor
    public void operator() {
      overlap.intrude(
          () ->
              heap.reconfigure(
                  config -> config.minAllocSize(200).chunkSize(4096).maxSize(4 * Fixture.CHUNK)));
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
    private final Overlap overlap = new Overlap();

    @Actor
    public void caller(LL_Result result) {
      try {
        result.r1 = overlap.call(heap);
      } catch (IllegalStateException e) {
        result.r1 = "closed";
      }
    }

    @Actor
    public void closer() {
      overlap.intrude(heap::close);
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = heap.stats().reservedBytes();
    }
  }
}
