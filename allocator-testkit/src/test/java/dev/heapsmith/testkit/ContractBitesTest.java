package dev.heapsmith.testkit;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import com.google.common.reflect.Reflection;
import dev.heapsmith.Heap;
import dev.heapsmith.HeapConfig;
import dev.heapsmith.HeapExhaustedException;
import dev.heapsmith.Heaps;
import dev.heapsmith.InvalidBlockException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.InvocationTargetException;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.platform.engine.DiscoverySelector;
import org.junit.platform.engine.discovery.DiscoverySelectors;

/** For each rule, a heap with one fault fails the test that is meant to catch it. */
class ContractBitesTest {
  private static Function<HeapConfig, Heap> factory;

  @Disabled("a fixture")
  static class Subject extends HeapContract {
    Subject() {
      super("freelist");
    }

    @Override
    protected Heap create(HeapConfig config) {
      return factory.apply(config);
    }
  }

  private interface Call {
    Object run() throws Throwable;
  }

  private interface Fault {
    Object answer(Heap heap, Object[] arguments, Call real) throws Throwable;
  }

  /** Makes heaps in which the methods of one name misbehave. */
  private static Function<HeapConfig, Heap> faulty(String name, Fault fault) {
    return config -> {
      Heap heap = Heaps.create(config);
      return Reflection.newProxy(
          Heap.class,
          (proxy, method, arguments) -> {
            Call real =
                () -> {
                  try {
                    return method.invoke(heap, arguments);
                  } catch (InvocationTargetException e) {
                    throw e.getCause();
                  }
                };
            return method.getName().equals(name) ? fault.answer(heap, arguments, real) : real.run();
          });
    };
  }

  private static Function<HeapConfig, Heap> misconfigured(
      UnaryOperator<HeapConfig.Builder> change) {
    return config -> Heaps.create(change.apply(config.toBuilder()).build());
  }

  private static Fault onError(Class<? extends RuntimeException> error, Fault instead) {
    return (heap, arguments, real) -> {
      try {
        return real.run();
      } catch (RuntimeException e) {
        if (!error.isInstance(e)) {
          throw e;
        }
        return instead.answer(
            heap,
            arguments,
            () -> {
              throw e;
            });
      }
    };
  }

  private static void useStack(int frames) {
    if (frames > 0) {
      useStack(frames - 1);
    }
  }

  static Stream<Arguments> faults() {
    Fault ignore = (heap, arguments, real) -> null;
    return Stream.of(
        arguments(
            HeapContract.Rule1Blocks.class,
            "anyAlignmentIsKeptThroughReallocation",
            faulty("malloc", (heap, arguments, real) -> heap.malloc((long) arguments[0]))),
        arguments(
            HeapContract.Rule2FailedCalls.class,
            "aFailedReallocationLeavesTheBlock",
            faulty(
                "reallocate",
                onError(
                    HeapExhaustedException.class,
                    (heap, arguments, rethrow) -> {
                      heap.free((MemorySegment) arguments[0]);
                      return rethrow.run();
                    }))),
        arguments(
            HeapContract.Rule3BadFrees.class,
            "aFreedBlockIsRefusedOnEveryThread",
            faulty("free", onError(InvalidBlockException.class, ignore))),
        arguments(
            HeapContract.Rule4Misuse.class,
            "anArenaKeepsItsHeapOpenAndFreesItsBlocks",
            faulty("openArena", (heap, arguments, real) -> Arena.ofConfined())),
        arguments(
            HeapContract.Rule5Limits.class,
            "aFrozenHeapNeitherTakesNorGivesAndReusesLargeBlocks",
            faulty("freeze", ignore)),
        arguments(
            HeapContract.Rule6Hoarding.class,
            "aFullHeapServesWhatAnyThreadFreed",
            faulty("free", ignore)),
        arguments(
            HeapContract.Rule7Handlers.class,
            "returnNullGivesNullExceptWhereThatCannotWork",
            misconfigured(config -> config.option("on-failure", "throw"))),
        arguments(
            HeapContract.Rule8Purging.class,
            "trimGivesEverythingBackAtOnce",
            faulty("trim", (heap, arguments, real) -> 0L)),
        arguments(
            HeapContract.Rule9Threads.class,
            "threadsThatComeAndGoLeaveNoMemoryBehind",
            faulty(
                "free",
                (heap, arguments, real) -> Thread.currentThread().isVirtual() ? null : real.run())),
        arguments(
            HeapContract.Rule10Stats.class,
            "countersFollowCallsFromAnyThread",
            faulty(
                "stats", (heap, arguments, real) -> heap.stats().toBuilder().failures(0).build())),
        arguments(
            HeapContract.Rule11Errors.class,
            "aMoveThatOverflowsTheStackLeavesTheBlockWhereItsCallerBelieves",
            faulty(
                "realloc",
                (heap, arguments, real) -> {
                  long moved = heap.malloc((long) arguments[1]);
                  heap.segment(moved).copyFrom(heap.segment((long) arguments[0]).asSlice(0, 8));
                  heap.free((long) arguments[0]);
                  // More stack than the heap itself has made sure of.
                  useStack(2000);
                  return moved;
                })),
        arguments(
            HeapContract.Rule12Access.class,
            "accessorsAgreeWithSegmentsOnValuesAndRefusals",
            faulty(
                "get",
                onError(
                    IndexOutOfBoundsException.class,
                    (heap, arguments, real) ->
                        arguments[0] == JAVA_LONG ? (Object) 0L : real.run()))),
        arguments(
            HeapContract.Rule13IdleMemory.class,
            "idleMemoryStaysWithinAQuarterOfWhatIsLive",
            faulty("free", ignore)),
        arguments(
            HeapContract.Model.class,
            "randomCallsMatchTheModel",
            faulty(
                "realloc",
                (heap, arguments, real) -> {
                  heap.free((long) arguments[0]);
                  return heap.malloc((long) arguments[1]);
                })));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("faults")
  void aFaultFailsItsRule(Class<?> rule, String test, Function<HeapConfig, Heap> broken) {
    DiscoverySelector selector =
        DiscoverySelectors.selectNestedMethod(List.of(Subject.class), rule, test);
    factory = faulty("none", null);
    assertThat(Fixtures.failuresOf(selector, false)).isEmpty();
    factory = broken;
    assertThat(Fixtures.failuresOf(selector, false)).containsOnlyKeys(test);
  }
}
