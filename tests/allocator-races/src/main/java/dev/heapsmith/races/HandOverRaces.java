package dev.heapsmith.races;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE_INTERESTING;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.heapsmith.Heap;
import dev.heapsmith.InvalidBlockException;
import java.util.Arrays;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LLL_Result;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Blocks that change threads. */
public final class HandOverRaces {
  private HandOverRaces() {}

  /** A remote free, against the owner's allocation from the same page and its collecting. */
  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class RemoteFree {
    private final Heap heap = Fixture.slab();
    private final AtomicLong first = new AtomicLong();
    private final AtomicLong second = new AtomicLong();

    @Actor
    public void owner(LL_Result result) {
      first.set(heap.malloc(Fixture.BLOCK));
      second.set(heap.malloc(Fixture.BLOCK));
      // More than a page holds, so that the owner looks into its inbox.
      long[] blocks = LongStream.range(0, 70).map(i -> heap.malloc(Fixture.BLOCK)).toArray();
      result.r1 =
          LongStream.of(blocks).distinct().count() == blocks.length
              ? Fixture.OK
              : "handed out twice";
      LongStream.of(blocks).forEach(heap::free);
    }

    @Actor
    public void other() {
      heap.free(Fixture.await(first));
      heap.free(Fixture.await(second));
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  /** Both frees may return, but the block is counted out, and handed out again, only once. */
  @JCStressTest
  @Outcome(
      id = {"true, false, ok", "false, true, ok"},
      expect = ACCEPTABLE)
  @Outcome(id = "true, true, ok", expect = ACCEPTABLE_INTERESTING)
  @State
  public static class TwoFrees {
    private final Heap heap = Fixture.anyHeap();
    private final AtomicLong block = new AtomicLong();
    private final AtomicLong arrived = new AtomicLong();

    @Actor
    public void owner(LLL_Result result) {
      Fixture.churn(heap);
      block.set(heap.malloc(Fixture.BLOCK));
      Fixture.await(arrived);
      // About as long as the other's longer way, so that either may win.
      for (int spins = ThreadLocalRandom.current().nextInt(8); spins > 0; spins--) {
        Thread.onSpinWait();
      }
      result.r1 = free(block.get());
    }

    @Actor
    public void other(LLL_Result result) {
      long address = Fixture.await(block);
      arrived.set(1);
      result.r2 = free(address);
    }

    private boolean free(long address) {
      try {
        heap.free(address);
        return true;
      } catch (InvalidBlockException refused) {
        return false;
      }
    }

    @Arbiter
    public void audit(LLL_Result result) {
      result.r3 = Fixture.audit(heap);
    }
  }

  /** A thread dies while another frees its block, reclaims its cache, or takes that over. */
  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Death {
    private final Heap heap = Fixture.slab();
    private final AtomicLong legacy = new AtomicLong();

    @Actor
    public void parent() {
      Uninterruptibles.joinUninterruptibly(
          Thread.ofPlatform()
              .start(
                  () -> {
                    Fixture.churn(heap);
                    legacy.set(heap.malloc(Fixture.BLOCK));
                  }));
      heap.trim();
    }

    @Actor
    public void heir(LL_Result result) {
      heap.free(Fixture.await(legacy));
      result.r1 = Fixture.churn(heap);
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  /**
   * Pages go from carriers' caches to the depot and on to a thread's, while their blocks are freed.
   */
  @JCStressTest
  @Outcome(id = "ok, ok", expect = ACCEPTABLE)
  @State
  public static class Adoption {
    /** Enough to be spread over the carriers. */
    private static final int BORROWERS = Runtime.getRuntime().availableProcessors() + 1;

    private final Heap heap = Fixture.slab();
    private final long[] blocks = new long[2 * BORROWERS];

    public Adoption() {
      allocateOnVirtualThreads(0);
    }

    private void allocateOnVirtualThreads(int index) {
      if (index < BORROWERS) {
        Uninterruptibles.joinUninterruptibly(
            Thread.startVirtualThread(
                () -> {
                  blocks[index] = heap.malloc(Fixture.BLOCK);
                  blocks[BORROWERS + index] = heap.malloc(Fixture.BLOCK);
                  allocateOnVirtualThreads(index + 1);
                }));
      }
    }

    @Actor
    public void adopter(LL_Result result) {
      result.r1 = Fixture.churn(heap);
      Arrays.stream(blocks, 0, BORROWERS).forEach(heap::free);
    }

    @Actor
    public void recaller() {
      heap.trim();
      Arrays.stream(blocks, BORROWERS, blocks.length).forEach(heap::free);
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = Fixture.audit(heap);
    }
  }

  /** Two threads race for the last chunk under the limit. */
  @JCStressTest
  @Outcome(
      id = {"true, false, 16384", "false, true, 16384"},
      expect = ACCEPTABLE)
  @State
  public static class Limit {
    private static final Supplier<Heap> HEAPS =
        Fixture.factory(Fixture.config("slab").maxSize(Fixture.CHUNK));

    private final Heap heap = HEAPS.get();

    @Actor
    public void one(LLL_Result result) {
      result.r1 = heap.tryMalloc(Fixture.CHUNK - 16, 1) != 0;
    }

    @Actor
    public void other(LLL_Result result) {
      result.r2 = heap.tryMalloc(Fixture.BLOCK, 1) != 0;
    }

    @Arbiter
    public void audit(LLL_Result result) {
      result.r3 = heap.stats().peakReservedBytes();
      heap.close();
    }
  }
}
