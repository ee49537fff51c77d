package dev.heapsmith.races;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import dev.heapsmith.HeapConfig;
import dev.heapsmith.InvalidBlockException;
import dev.heapsmith.handles.Handles;
import dev.heapsmith.handles.Pin;
import java.util.function.Supplier;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.LLL_Result;
import org.openjdk.jcstress.infra.results.LL_Result;

/** Handles, against frees and moves. */
public final class HandleRaces {
  /** One for all trials, as finding a strategy takes longer than a trial. */
  private static final Handles HANDLES = Handles.create(HeapConfig.builder("race").build());

  private HandleRaces() {}

  private static long holding(long value) {
    long handle = HANDLES.malloc(Fixture.BLOCK);
    HANDLES.set(JAVA_LONG, handle, 0, value);
    return handle;
  }

  private static Object orStale(Supplier<Object> call) {
    try {
      return call.get();
    } catch (InvalidBlockException stale) {
      return "stale";
    }
  }

  private static Object free(long handle) {
    return orStale(
        () -> {
          HANDLES.free(handle);
          return "freed";
        });
  }

  @JCStressTest
  @Outcome(
      id = {"freed, stale", "stale, freed"},
      expect = ACCEPTABLE)
  @State
  public static class TwoFrees {
    private final long handle = holding(1);

    @Actor
    public void one(LL_Result result) {
      result.r1 = free(handle);
    }

    @Actor
    public void other(LL_Result result) {
      result.r2 = free(handle);
    }
  }

  /** A read, a write and a pin, against a free whose memory is used again at once. */
  @JCStressTest
  @Outcome(
      id = {"1, 1, 2", "1, stale, 2", "stale, stale, 2"},
      expect = ACCEPTABLE)
  @State
  public static class Eviction {
    private final long handle = holding(1);
    private long successor;

    @Actor
    public void user(LLL_Result result) {
      result.r1 = orStale(() -> HANDLES.get(JAVA_LONG, handle, 0));
      result.r2 =
          orStale(
              () -> {
                HANDLES.set(JAVA_LONG, handle, 0, 1);
                try (Pin pin = HANDLES.pin(handle)) {
                  return pin.segment().get(JAVA_LONG, 0);
                }
              });
    }

    @Actor
    public void evictor() {
      HANDLES.free(handle);
      successor = holding(2);
    }

    @Arbiter
    public void audit(LLL_Result result) {
      result.r3 = HANDLES.get(JAVA_LONG, successor, 0);
      HANDLES.free(successor);
    }
  }

  @JCStressTest
  @Outcome(id = "1, 3", expect = ACCEPTABLE)
  @State
  public static class Move {
    private final long handle = holding(1);

    @Actor
    public void user(LL_Result result) {
      result.r1 = HANDLES.get(JAVA_LONG, handle, 0);
      HANDLES.set(JAVA_LONG, handle, 0, 3);
    }

    @Actor
    public void mover() {
      HANDLES.realloc(handle, 4 * Fixture.BLOCK);
      HANDLES.free(holding(2));
    }

    @Arbiter
    public void audit(LL_Result result) {
      result.r2 = HANDLES.get(JAVA_LONG, handle, 0);
      HANDLES.free(handle);
    }
  }
}
