package dev.heapsmith.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.heapsmith.Heap;
import java.io.File;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A stack overflow or a full Java heap inside a call hangs nothing and damages nothing. */
abstract class ErrorRules extends Rules {
  ErrorRules(HeapContract contract) {
    super(contract);
  }

  @Test
  void theStackMayOverflowAtEveryDepthOfEveryCall() {
    Heap heap = open(contract.config().chunkSize(64 * KIB).maxSize(8 * MIB));
    List<Runnable> calls = new EveryCall(heap, size(Long.MAX_VALUE)).all();
    // So that no class of the JDK's is initialised with the stack full, which would break it for
    // good.
    calls.forEach(Runnable::run);
    int[] overflows = {0};
    Concurrently.run(
        Thread.ofPlatform().daemon().stackSize(180 * KIB),
        1,
        thread -> calls.forEach(call -> callOnTheWayUp(call, overflows)));
    assertTrue(overflows[0] >= calls.size());
    EveryCall.checkRecovered(heap);
  }

  @Test
  void aMoveThatOverflowsTheStackLeavesTheBlockWhereItsCallerBelieves() {
    Heap heap = open(contract.config().purgeDelay(Duration.ZERO));
    MovingBlock block = new MovingBlock(heap, size(100_000), size(500_000));
    List<Runnable> moves = List.of(block::realloc, block::reallocate, block::relocate);
    int[] overflows = {0};
    for (Runnable move : moves) {
      move.run();
      block.checkAndRenew();
      Concurrently.run(
          Thread.ofPlatform().daemon().stackSize(180 * KIB),
          1,
          thread -> callOnTheWayUp(move, overflows));
      block.checkAndRenew();
    }
    assertTrue(overflows[0] >= moves.size());
  }

  /** Overflows, and then calls from each frame outwards until the call has had room a few times. */
  @SuppressWarnings("InfiniteRecursion")
  private static int callOnTheWayUp(Runnable call, int[] overflows) {
    int successes;
    try {
      successes = callOnTheWayUp(call, overflows);
    } catch (StackOverflowError bottom) {
      return 0;
    }
    try {
      if (successes < 3) {
        call.run();
      }
      return successes + 1;
    } catch (StackOverflowError expected) {
      overflows[0]++;
      return 0;
    }
  }

  @Test
  @Tag("starts-a-jvm")
  void theJavaHeapMayBeFullAtEachStepOfGrowth() throws Exception {
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx12m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("jdk.module.path", "")
                    + File.pathSeparator
                    + System.getProperty("java.class.path"),
                FullJavaHeap.class.getName()));
    contract
        .config()
        .build()
        .options()
        .forEach((key, value) -> command.addAll(List.of(key, value)));
    Process jvm = new ProcessBuilder(command).redirectErrorStream(true).start();
    try {
      String output = new String(jvm.getInputStream().readAllBytes(), UTF_8);
      assumeFalse(
          jvm.waitFor() == FullJavaHeap.TYPE_NOT_FOUND, "the strategy is not on the class path");
      assertEquals(0, jvm.waitFor(), output);
    } finally {
      jvm.destroyForcibly();
    }
  }
}
