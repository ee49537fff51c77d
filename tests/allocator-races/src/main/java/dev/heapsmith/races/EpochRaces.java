package dev.heapsmith.races;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.Heap;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.core.Epochs;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Reads, which have no fence of their own, against frees and against a close. */
public final class EpochRaces {
  /** One for all trials, as finding a strategy takes longer than a trial. */
  private static final Heap HEAP = Heaps.create(Fixture.config("tlsf").build());

  private EpochRaces() {}

  private static long holding(long value) {
    long block = HEAP.malloc(Fixture.BLOCK);
    HEAP.set(JAVA_LONG, block, 0, value);
    return block;
  }

  /** Reads until the writer has done. A block never changes or goes while a read can reach it. */
  @JCStressTest
  @Outcome(id = "ok, 0", expect = ACCEPTABLE)
  @State
  public static class ReadAgainstReuse {
    private static final int REPLACEMENTS = 8;
    private static final Epochs EPOCHS = Epochs.of(HEAP);

    private final AtomicLong root = new AtomicLong(holding(0));
    private final AtomicLong started = new AtomicLong();
    private volatile boolean isOver;

    @Actor
    public void reader(LL_Result result) {
      started.set(1);
      result.r1 = Fixture.OK;
      do {
        try (var _ = EPOCHS.read()) {
          long block = root.getAcquire();
          long value = HEAP.get(JAVA_LONG, block, 0);
          for (int look = 0; look < 64; look++) {
            if (HEAP.getAcquire(JAVA_LONG, block, 0) != value) {
              result.r1 = "a block was reused";
            }
          }
        } catch (InvalidBlockException e) {
          result.r1 = "a block was freed";
        }
      } while (!isOver);
    }

    @Actor
    public void writer() {
      Fixture.await(started);
      try {
        for (int value = 1; value <= REPLACEMENTS; value++) {
          EPOCHS.retire(root.getAndSet(holding(value)));
          HEAP.trim();
        }
      } finally {
        isOver = true;
      }
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = REPLACEMENTS - HEAP.get(JAVA_LONG, root.get(), 0);
      HEAP.free(root.get());
    }
  }

  /** A close that succeeds frees all that is retired, so no read may be open beside it. */
  @JCStressTest
  @Outcome(
      id = {"ok, closed", "ok, refused", "refused, closed"},
      expect = ACCEPTABLE)
  @State
  public static class ReadAgainstClose {
    private final Epochs epochs = Epochs.of(HEAP);
    private final AtomicLong started = new AtomicLong();
    private volatile boolean hasClosed;

    @Actor
    public void reader(LL_Result result) {
      epochs.read().close();
      started.set(1);
      result.r1 = Fixture.OK;
      for (int read = 0; read < 64; read++) {
        try (var _ = epochs.read()) {
          result.r1 = hasClosed ? "a read was open after the close" : result.r1;
        } catch (IllegalStateException closed) {
          result.r1 = Fixture.OK.equals(result.r1) ? "refused" : result.r1;
          return;
        }
      }
    }

    @Actor
    public void closer(LL_Result result) {
      Fixture.await(started);
      try {
        epochs.close();
        hasClosed = true;
        result.r2 = "closed";
      } catch (IllegalStateException reading) {
        result.r2 = "refused";
      }
    }

    @Arbiter
    public void audit() {
      epochs.close();
    }
  }
}
